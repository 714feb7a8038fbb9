"""A file tree in which one scratch file stands at the path where a build would have put it."""

from symcheck.host.files import FileTree


class SubstitutingTree(FileTree):
    def __init__(self, path: str, substitute: str) -> None:
        super().__init__()
        self._path, self._substitute = self.real_path(path), substitute

    def locate(self, path: str) -> str:
        return self._substitute if self.real_path(path) == self._path else super().locate(path)
