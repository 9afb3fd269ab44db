"""Tokens and TLS on both daemons, as our own programs and a stock gRPC client meet them."""

import socket
import subprocess
from pathlib import Path

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from workbench import BOWL, ROOT

REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
LIST_SERVICES = b"\x3a\x00"
WRITES = {
    f"/tuner.v1.Store/{name}"
    for name in ("Append", "AppendAll", "PutBlobs", "DeleteStudy", "Prune")
    + ("Publish", "ReportActivity", "CancelActivity")
}


@pytest.fixture(scope="module")
def contract(tmp_path_factory):
    path = tmp_path_factory.mktemp("contract") / "all.pb"
    protos = sorted((ROOT / "proto/tuner/v1").glob("*.proto"))
    command = ["protoc", "-I", ROOT / "proto", "--include_imports", f"-o{path}", *protos]
    subprocess.run(command, check=True)
    return descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file


def methods_of(contract, *names):
    services = [service for file in contract for service in file.service if service.name in names]
    return [f"/tuner.v1.{one.name}/{method.name}" for one in services for method in one.method]


def call(address, method, request=b"", token=None, certificate=None):
    """The replies, or the status code of the refusal."""
    options = [("grpc.enable_http_proxy", 0)]
    if certificate:
        trust = grpc.ssl_channel_credentials(Path(certificate).read_bytes())
        channel = grpc.secure_channel(address, trust, options)
    else:
        channel = grpc.insecure_channel(address, options)
    metadata = [("authorization", f"Bearer {Path(token).read_text().strip()}")] if token else []
    with channel:
        try:
            return list(channel.stream_stream(method)(iter([request]), 60, metadata))
        except grpc.RpcError as error:
            return error.code()


def test_every_call_but_health_needs_the_token_and_every_write_the_right_one(bench, contract):
    keys = bench.keys()
    runner, server = bench.start_runner(), bench.start_server()
    daemons = [
        (runner, methods_of(contract, "Runner"), keys["runner_token"], keys["database_token"]),
        (
            server,
            methods_of(contract, "Store", "Answers"),
            keys["database_token"],
            keys["runner_token"],
        ),
    ]
    for daemon, methods, right, wrong in daemons:
        assert len(methods) >= 4
        for method in [*methods, REFLECTION]:
            for token in (None, wrong):
                refusal = call(daemon.address, method, LIST_SERVICES, token)
                assert refusal == grpc.StatusCode.UNAUTHENTICATED, method
        assert b"tuner.v1." in call(daemon.address, REFLECTION, LIST_SERVICES, right)[0]
        assert call(daemon.address, "/grpc.health.v1.Health/Check") == [b"\x08\x01"]
    for method in methods_of(contract, "Store", "Answers"):
        result = call(server.address, method, token=keys["read_only_token"])
        assert (result == grpc.StatusCode.PERMISSION_DENIED) == (method in WRITES), method
        assert result != grpc.StatusCode.UNAUTHENTICATED
    bench.study()
    read_only = ["--db", server.address, "--db-token-file", keys["read_only_token"]]
    assert "read-only" in bench.run("search", "config.pb", *read_only, status=2).stderr


def test_malformed_and_oversized_requests_are_refused_and_the_daemons_serve_on(bench, contract):
    keys = bench.keys()
    runner, server = bench.start_runner(), bench.start_server()
    for daemon, token, method in (
        (runner, keys["runner_token"], "/tuner.v1.Runner/Run"),
        (server, keys["database_token"], "/tuner.v1.Store/Append"),
    ):
        assert call(daemon.address, method, b"\xff\xff\xff", token) == grpc.StatusCode.INTERNAL
        oversized = call(daemon.address, method, bytes(5 << 20), token)
        assert oversized == grpc.StatusCode.RESOURCE_EXHAUSTED
    # Field 99, as a later release might send it.
    newer = call(runner.address, "/tuner.v1.Runner/Run", b"\x98\x06\x01", keys["runner_token"])
    assert newer == grpc.StatusCode.UNIMPLEMENTED
    bench.study()
    assert bench.search(*runner.flags, *server.flags)["config"] == {"x": 5}


def test_a_search_through_tls_and_a_stock_client_s_question(bench, contract):
    keys = bench.keys()
    tls = ["--tls-cert", keys["certificate"], "--tls-key", keys["private_key"]]
    runner, server = bench.start_runner(*tls), bench.start_server(*tls)
    bench.study('cases { values: "m=8" }', measure=f"env >> $NOTES/seen; {BOWL}")
    bench.search(*runner.flags, *server.flags, "--tls-ca", keys["certificate"])

    pool = descriptor_pool.DescriptorPool()
    for file in contract:
        pool.Add(file)
    request, reply = (
        message_factory.MessageFactory(pool).GetPrototype(pool.FindMessageTypeByName(name))
        for name in ("tuner.v1.GetBestRequest", "tuner.v1.GetBestReply")
    )
    question = request(study="toy", case_pairs="m=8").SerializeToString()
    method = "/tuner.v1.Answers/GetBest"
    [answer] = call(server.address, method, question, keys["read_only_token"], keys["certificate"])
    best = reply.FromString(answer)
    assert (best.configuration[0].int_value, best.time_us, best.verified) == (5, 10, True)
    question = request(study="toy", case_pairs="m=16", top=2).SerializeToString()
    [answer] = call(server.address, method, question, keys["read_only_token"], keys["certificate"])
    near = reply.FromString(answer)
    assert (near.match, near.configuration) == ("inferred", best.configuration)
    assert ([one.distance for one in near.neighbours], len(near.runners_up)) == ([1], 1)

    traces = [path for path in bench.folder.rglob("*") if path.is_file()]
    traces += [Path(f"/proc/{daemon.pid}/cmdline") for daemon in (runner, server)]
    for name in ("runner_token", "database_token"):
        token = Path(keys[name]).read_bytes().strip()
        assert [path for path in traces if token in path.read_bytes()] == [Path(keys[name])]


def test_each_refusal_is_one_line_with_the_address_and_the_cause(bench):
    keys = bench.keys()
    other = bench.json("keys", "../other-keys")
    runner = bench.start_runner("--tls-cert", keys["certificate"], "--tls-key", keys["private_key"])
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        nobody = f"127.0.0.1:{unused.getsockname()[1]}"
        token = ["--token-file", keys["runner_token"]]
        for arguments, status, address, cause in [
            (["runners", *runner.flags], 1, runner.address, "--tls-ca"),
            (
                ["runners", *runner.flags, "--tls-ca", other["certificate"]],
                1,
                runner.address,
                "TLS",
            ),
            (["studies", "--db", nobody, *token], 1, nobody, "refused"),
            (["serve", "--listen", runner.address, *token], 2, runner.address, "in use"),
            (["serve", "--listen", "0.0.0.0:0", *token], 2, "0.0.0.0:0", "--tls-cert"),
        ]:
            [line] = bench.run(*arguments, status=status).stderr.splitlines()
            assert address in line and cause in line
    assert "exists" in bench.run("keys", "../other-keys", status=2).stderr
