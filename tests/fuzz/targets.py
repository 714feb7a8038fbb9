"""Every target, by name. One is made from a scratch folder, and has `seeds()` and `run(data)`."""

from tests.fuzz import abi, deployments, files, metadata, systems, texts

TARGETS = {
    "elf": files.Elf,
    "check": files.Check,
    "check-lief": files.CheckWithLief,
    "abi-evidence": abi.Evidence,
    "names": files.Names,
    "pe": systems.Pe,
    "macho": systems.MachO,
    "fatbin": files.Fatbin,
    "ar": files.Archive,
    "ld-cache": files.LoaderCache,
    "catalogue": files.Catalogue,
    "log": texts.Log,
    "command": texts.Command,
    "symbol": texts.SymbolName,
    "python-source": texts.PythonSource,
    "installed": metadata.Installed,
    "wheel": metadata.Wheel,
    "documents": metadata.Documents,
    "image": deployments.Image,
    "pins": deployments.Pins,
    "start-up": deployments.StartUp,
}
