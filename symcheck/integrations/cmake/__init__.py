"""The folder of Symcheck.cmake. It is a package so that scikit-build-core can find it."""
