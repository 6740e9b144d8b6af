"""Real servers on loopback: S3 (moto's), the web, and a Dask cluster of two processes."""

import logging
import os
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

LOOPBACK = "127.0.0.1"
SECRET = "very/secret+key"


@pytest.fixture(scope="module")
def no_look_ups():
    """Keep AWS's libraries from this machine's credentials and from any metadata service."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("AWS_ACCESS_KEY_ID", "testing")
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        yield


@pytest.fixture(scope="module")
def s3(no_look_ups):
    """The storage options that lead to the server."""
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer(LOOPBACK, 0, verbose=False)
    server.start()
    endpoint = f"http://{LOOPBACK}:{server.get_host_and_port()[1]}"
    yield {"key": "testing", "secret": SECRET, "endpoint_url": endpoint}
    server.stop()


class Bucket(NamedTuple):
    name: str
    options: dict
    client: object

    def url(self, key):
        return f"s3://{self.name}/{key}"

    def put(self, key, content):
        body = content.encode() if isinstance(content, str) else content
        self.client.put_object(Bucket=self.name, Key=key, Body=body)
        return self.url(key)

    def contents(self, prefix=""):
        listing = self.client.list_objects_v2(Bucket=self.name, Prefix=prefix)
        keys = [item["Key"] for item in listing.get("Contents", [])]
        read = self.client.get_object
        return {k.removeprefix(prefix): read(Bucket=self.name, Key=k)["Body"].read() for k in keys}

    def unfinished_uploads(self):
        return self.client.list_multipart_uploads(Bucket=self.name).get("Uploads", [])


@pytest.fixture
def bucket(s3):
    import boto3

    client = boto3.client("s3", endpoint_url=s3["endpoint_url"], region_name="us-east-1")
    client.create_bucket(Bucket=(name := f"bucket-{os.urandom(4).hex()}"))
    return Bucket(name, s3, client)


class _Pages(BaseHTTPRequestHandler):
    def do_HEAD(self):
        server, path = self.server, self.path.partition("?")[0]
        page = server.pages.get(path, 404)
        if isinstance(page, int):
            self.send_error(page)
            return b""
        wanted = server.ranges and self.headers["Range"]
        if wanted:
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            page = page[first : last + 1]
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Length", str(len(page)))
        self.send_header("Content-Type", "text/html" if path.endswith("/") else "text/plain")
        self.end_headers()
        return page

    def do_GET(self):
        self.server.requests.append(self.headers["Range"])
        self.wfile.write(self.do_HEAD()[: self.server.cut_at])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def web():
    """Serves `pages`: bytes, or a status. Answers break off at `cut_at`."""
    with ThreadingHTTPServer((LOOPBACK, 0), _Pages) as server:
        server.pages, server.requests, server.ranges, server.cut_at = {}, [], True, None
        server.url = f"http://{LOOPBACK}:{server.server_port}"
        server.handle_error = lambda *arguments: None  # Clients may hang up.
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def start_cluster(no_look_ups):
    from distributed import LocalCluster

    return partial(
        LocalCluster,
        threads_per_worker=1,
        memory_limit="1GiB",
        host=LOOPBACK,
        dashboard_address=f"{LOOPBACK}:0",
        worker_dashboard_address=f"{LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


@pytest.fixture(scope="module")
def dask_client(start_cluster, tmp_path_factory):
    """Workers that are killed are started again."""
    import dask
    from distributed import Client

    config = {
        "temporary-directory": str(tmp_path_factory.mktemp("dask")),
        "distributed.worker.profile.enabled": False,
        "distributed.deploy.lost-worker-timeout": "1h",  # Or one that is killed twice stays dead.
    }
    with (
        dask.config.set(config),
        start_cluster(n_workers=2) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(dask_client):
    dask_client.wait_for_workers(2, 60)
    return dask_client
