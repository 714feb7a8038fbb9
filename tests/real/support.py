import zipfile

import pytest

from tests.real.installs import UnavailableError, download_wheel, install


def python_of(name):
    try:
        return install(name)
    except UnavailableError as error:
        pytest.skip(str(error))


def site_of(python):
    return next(python.parents[1].glob("lib/python3.*/site-packages"))


def unpack(requirement, folder, *pip_options):
    """A wheel's files and metadata, as an installer would lay them out."""
    with zipfile.ZipFile(download_wheel(requirement, *pip_options)) as wheel:
        wheel.extractall(folder)
    return folder
