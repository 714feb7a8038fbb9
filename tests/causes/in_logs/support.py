import symcheck

SITE = "/opt/env/lib/python3.11/site-packages"
TORCH_FAIL = "_ZN3c106detail14torchCheckFailEPKcS2_j"
OLD_STRING, NEW_STRING = "RKSs", "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
TF_ATTR = "_ZN10tensorflow12OpDefBuilder6OutputE"
TF_CLASS = "_ZTVN10tensorflow8OpKernelE"


def undefined(symbol, path="build/warp.so"):
    return f"ImportError: {path}: undefined symbol: {symbol}"


def not_found(library):
    return f"ImportError: {library}: cannot open shared object file: No such file or directory"


def explained(*lines):
    return symcheck.explain("\n".join(lines), text_only=True)


def first(*lines):
    return explained(*lines).results[0].findings[0]


def fixes_of(finding):
    return [finding.fix, *finding.fix.alternatives]
