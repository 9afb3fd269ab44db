"""The Debian package."""

import subprocess

from workbench import BUILD


def test_the_deb_holds_working_programs_units_and_completion(bench):
    pack = ["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", bench.folder]
    subprocess.run(pack, check=True, capture_output=True)
    [deb] = bench.folder.glob("*.deb")
    assert "librocksdb" in subprocess.check_output(["dpkg-deb", "-f", deb, "Depends"], text=True)
    subprocess.run(["dpkg-deb", "--extract", deb, bench.folder / "root"], check=True)
    usr = bench.folder / "root/usr"
    bench.program = usr / "bin/tuner"
    units = {unit.name for unit in (usr / "lib/systemd/system").iterdir()}
    assert units == {"tuner-runner.service", "tuner-serve.service"}

    keys = bench.keys()
    runner = bench.start_runner("--tls-cert", keys["certificate"], "--tls-key", keys["private_key"])
    bench.study()
    assert bench.search(*runner.flags, "--tls-ca", keys["certificate"])["config"] == {"x": 5}

    def completions(*words):
        script = (
            f"source {usr}/share/bash-completion/completions/tuner; "
            'COMP_WORDS=("$0" "$@") COMP_CWORD=$#; _tuner "$0"; echo "${COMPREPLY[@]}"'
        )
        command = ["bash", "-c", script, bench.program, *words]
        return subprocess.check_output(command, cwd=bench.source, text=True).split()

    assert completions("sea") == ["search"]
    assert completions("search", "--stra") == ["--strategy"]
    assert completions("best", "") == ["toy"]
