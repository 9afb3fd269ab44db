"""Packs the kernel, compiled for A2 and A3, with its Python wrapper."""

from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildWithBisheng(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        library = Path(self.get_ext_fullpath(extension.name))
        library.parent.mkdir(parents=True, exist_ok=True)
        flags = ["-shared", "-fPIC", "-O2", "--npu-arch=dav-2201"]
        self.spawn(["bisheng", *flags, *extension.sources, "-o", str(library)])


setup(
    name="leaky",
    version="1.0",
    packages=["leaky"],
    ext_modules=[Extension("leaky.kernel", ["csrc/leaky_relu.asc"])],
    cmdclass={"build_ext": BuildWithBisheng},
)
