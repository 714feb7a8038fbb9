import pytest

from symcheck.catalogue.ownership import OWNERS, outermost
from symcheck.symbols import demangle


@pytest.mark.parametrize(
    ("name", "scope"),
    [
        ("_ZNK5torch8autograd4Node4nameEv", "torch::"),
        ("_ZNKR2at6Tensor1fEv", "at::"),
        ("_ZNK2at10TensorBase8data_ptrIfEEPT_v", "at::"),
        ("_ZTIN10tensorflow8OpKernelE", "tensorflow::"),
        ("_ZThn16_N3c101A1fEv", "c10::"),
        ("_ZTv0_n24_N3c101AD1Ev", "c10::"),
        ("_ZTHN3c104impl22raw_local_dispatch_keyE", "c10::"),
        ("_Z16THPVariable_WrapN2at10TensorBaseE", "THPVariable_Wrap"),
        ("_ZN4mine1fERKN2at6TensorE", "mine::"),
        ("cudnnCreate", "cudnnCreate"),
    ],
)
def test_outermost_of_either_spelling(name, scope):
    assert outermost(name) == outermost(demangle(name)) == scope


@pytest.mark.parametrize(
    "name",
    [
        "_ZNSt6vectorIN2at6TensorESaIS1_EED1Ev",
        "_ZN9torch_npu1fEv",
        "_ZN4absl1fEv",
        "_ZN3tsl1fEv",
        "THREAD_init",
        "at",
        "malloc",
        "cuda_helper",
        "_Z",
        "_ZN9999",
        "",
    ],
)
def test_marks_no_package(name):
    assert not any(owner.is_marked_by(outermost(name)) for owner in OWNERS.values())
