from setuptools import Extension, setup

from symcheck.integrations.setuptools import build_ext

threads = Extension(
    "threads",
    ["threads.c"],
    extra_link_args=["-fopenmp"],  # delete this line, and symcheck stops the build
)

setup(ext_modules=[threads], cmdclass={"build_ext": build_ext})
