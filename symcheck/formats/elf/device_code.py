"""Where an ELF file keeps its code for GPUs."""

from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.sections import read_sections
from symcheck.formats.fatbin import DeviceCode, read_device_code


def device_code(header: ElfHeader) -> DeviceCode:
    sections = read_sections(header)
    # Relocatable device code lies apart until the device link, which leaves it behind unused.
    section = sections.get(".nv_fatbin") or sections.get("__nv_relfatbin")
    return read_device_code(header, section.offset, section.size) if section else DeviceCode()
