"""How pip builds the wheel from a checkout or a git URL. It installs and downloads nothing."""

import os
import subprocess

_BUILD = "build-wheel"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    cores = str(len(os.sched_getaffinity(0)))
    subprocess.run(["cmake", "-B", _BUILD, "-G", "Ninja", "-DTUNER_TESTS=OFF"], check=True)
    subprocess.run(["cmake", "--build", _BUILD, "--parallel", cores], check=True)
    pack = ["scripts/pack", "--build-dir", _BUILD, "--wheel", wheel_directory]
    return os.path.basename(subprocess.check_output(pack, text=True).rstrip("\n"))
