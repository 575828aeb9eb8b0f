"""A gRPC client or server that is not khop's. A program, so that pytest's process stays forkable.

call ADDRESS FOLDER METHOD...   prints each method's status, message and reply
watch ADDRESS                   prints each answer of the health service as it comes
listen HOST FOLDER              prints its address, then whether each call brought a token
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

OPTIONS = [("grpc.enable_http_proxy", 0)]


def read(folder, name):
    path = Path(folder, name)
    return path.read_bytes() if path.exists() else None


def call(address, folder, *methods):
    channel = grpc.insecure_channel(address, OPTIONS)
    if authority := read(folder, "ca.crt"):
        identity = read(folder, "client.key"), read(folder, "client.crt")
        options = [*OPTIONS, ("grpc.ssl_target_name_override", "khop-server")]
        tls = grpc.ssl_channel_credentials(authority, *identity)
        channel = grpc.secure_channel(address, tls, options)
    token = read(folder, "token")
    metadata = [("authorization", f"Bearer {token.decode().strip()}")] if token else []
    results = {}
    for method in methods:
        try:
            replies = list(channel.unary_stream(method)(b"", timeout=60, metadata=metadata))
            results[method] = ["OK", b"".join(replies).hex()]
        except grpc.RpcError as failure:
            results[method] = [failure.code().name, failure.details()]
    print(json.dumps(results))


def watch(address):
    channel = grpc.insecure_channel(address, OPTIONS)
    for reply in channel.unary_stream("/grpc.health.v1.Health/Watch")(b""):
        print(reply.hex(), flush=True)


class Reporter(grpc.GenericRpcHandler):
    def service(self, details):
        print("authorization" in dict(details.invocation_metadata), flush=True)
        return grpc.unary_unary_rpc_method_handler(lambda *_: b"")


def listen(host, folder):
    server = grpc.server(ThreadPoolExecutor(1), [Reporter()])
    if key := read(folder, "server.key"):
        tls = grpc.ssl_server_credentials([(key, read(folder, "server.crt"))])
        port = server.add_secure_port(f"{host}:0", tls)
    else:
        port = server.add_insecure_port(f"{host}:0")
    server.start()
    print(f"grpc://{host}:{port}", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    {"call": call, "watch": watch, "listen": listen}[sys.argv[1]](*sys.argv[2:])
