"""A folder in S3 or a compatible store. Large files go up in parts, several at a time, in bounded memory."""

import base64
import hashlib
import logging
import os
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any

import s3fs
from aiohttp import ClientError as TransportError
from botocore import exceptions

from runner.errors import InputError, ModelyardError, first_line
from runner.runtime.diagnosis import quiet_unless_verbose
from runner.runtime.processes import cores
from runner.storage.file_system import Chunk, DiskFull, Folder
from runner.storage.location import Location

PART_BYTES = 8 << 20
_PLACEHOLDER_BUCKETS = ("modelyard", "my-bucket")
"""The built-in config and the starter name these."""
_MOST_PARTS = 9_000  # S3 allows 10,000
_PARTS_AT_ONCE = 2 * cores() - 1
_senders = ThreadPoolExecutor(_PARTS_AT_ONCE)
_slots = threading.Semaphore(_PARTS_AT_ONCE)

quiet_unless_verbose("aiobotocore", logging.CRITICAL)


class S3Folder(Folder):
    def __init__(self, location: Location, attempts: int) -> None:
        checksums = location.endpoint_url is None if location.checksums is None else location.checksums
        when = "when_supported" if checksums else "when_required"
        region = location.region or os.environ.get("AWS_REGION") or None  # botocore reads only AWS_DEFAULT_REGION
        file_system = s3fs.S3FileSystem(
            endpoint_url=location.endpoint_url,
            client_kwargs={"region_name": region},
            use_listings_cache=False,
            max_concurrency=1,
            config_kwargs={
                "request_checksum_calculation": when,
                "response_checksum_validation": when,
                "retries": {"mode": "standard", "total_max_attempts": attempts},
                "max_pool_connections": 8 * cores(),
                "read_timeout": 120,
                "s3": {
                    "addressing_style": location.addressing_style or "auto",
                    "payload_signing_enabled": False,  # it would hash every byte again, on one thread
                },
            },
        )
        super().__init__(location, file_system)
        self._location, self._checksums, self._attempts = location, checksums, attempts
        self._bucket, _, self._prefix = location.uri.removeprefix("s3://").partition("/")

    def exists(self) -> bool:
        """Says whether the bucket exists. Every run and every upload asks this first."""
        with self._errors(), suppress(FileNotFoundError):
            if self._bucket in _PLACEHOLDER_BUCKETS and ".amazonaws.com" in self._fs.s3.meta.endpoint_url:
                raise InputError(
                    f"On AWS anyone may own the bucket {self._bucket}, so no weights are sent there.",
                    "Name a bucket of your own in storage.uri.",
                )
            self._call("list_objects_v2", Prefix=self._prefix, MaxKeys=1)
            return True
        return False

    def region(self) -> str | None:
        """Returns where the bucket is, if the store says so."""
        with self._errors():
            region: str | None = self._call("head_bucket").get("BucketRegion")
            return region

    def create(self) -> None:
        if not self.exists():
            region = self._fs.s3.meta.region_name
            default = region in (None, "us-east-1", "aws-global", "auto")  # S3 refuses to be told these
            place = {} if default else {"CreateBucketConfiguration": {"LocationConstraint": region}}
            with self._errors(), suppress(FileExistsError):
                self._call("create_bucket", **place)

    def write(self, name: str, chunks: Iterable[Chunk], size: int = 0) -> None:
        key, parts = self._prefix + name, _parts(chunks, max(PART_BYTES, size // _MOST_PARTS))
        with self._errors():
            if size <= PART_BYTES:
                self._call("put_object", Key=key, **self._body(b"".join(parts)), **self._encryption())
                return
            algorithm = {"ChecksumAlgorithm": "CRC32"} if self._checksums else {}
            started = self._call("create_multipart_upload", Key=key, **algorithm, **self._encryption())
            upload = {"Key": key, "UploadId": started["UploadId"]}
            try:
                self._complete(upload, self._send(upload | algorithm, parts))
            except BaseException:
                with suppress(Exception):
                    self._call("abort_multipart_upload", **upload)
                raise

    def remove_all(self) -> None:
        """Removes the files one by one: the bulk request needs a checksum that many compatible stores refuse."""
        for name in self.subfolders():
            S3Folder(self._location.child(name), self._attempts).remove_all()
        list(_senders.map(self.remove, self.files()))

    def drop_unfinished(self, names: Iterable[str]) -> None:
        def drop(name: str) -> None:  # by key, since MinIO lists no uploads by prefix
            with self._errors(), suppress(FileNotFoundError, PermissionError):
                for upload in self._call("list_multipart_uploads", Prefix=self._prefix + name).get("Uploads", ()):
                    self._call("abort_multipart_upload", Key=upload["Key"], UploadId=upload["UploadId"])

        list(_senders.map(drop, names))

    def _body(self, data: bytes) -> dict[str, Any]:
        """Many stores that are not AWS refuse a CRC32, and all of them check an MD5."""
        if self._checksums or self._location.checksums is False:
            return {"Body": data}
        digest = hashlib.md5(data, usedforsecurity=False).digest()
        return {"Body": data, "ContentMD5": base64.b64encode(digest).decode()}

    def _encryption(self) -> dict[str, str]:
        wanted = {"ServerSideEncryption": self._location.encryption, "SSEKMSKeyId": self._location.kms_key}
        return {name: value for name, value in wanted.items() if value}

    def _send(self, upload: dict[str, str], parts: Iterator[bytes]) -> list[dict[str, Any]]:
        def send(number: int, body: bytes) -> dict[str, Any]:
            try:
                answer = self._call("upload_part", PartNumber=number, **self._body(body), **upload)
            finally:
                _slots.release()
            kept = ("ETag", "ChecksumCRC32") if self._checksums else ("ETag",)
            return {"PartNumber": number} | {field: answer[field] for field in kept if field in answer}

        sent: list[Future[dict[str, Any]]] = []
        try:
            for number, body in enumerate(parts, 1):
                _slots.acquire()
                sent.append(_senders.submit(send, number, body))
                del body
                for earlier in sent[-2 * _PARTS_AT_ONCE :]:
                    if earlier.done():
                        earlier.result()
        finally:
            wait(sent)  # a part that lands after the abort would stay in the bucket
        return [future.result() for future in sent]

    def _complete(self, upload: dict[str, str], parts: list[dict[str, Any]]) -> None:
        try:
            self._call("complete_multipart_upload", MultipartUpload={"Parts": parts}, **upload)
        except FileNotFoundError:  # the answer to a first try was lost, or a rival has finished the file
            self._call("head_object", Key=upload["Key"])

    def _call(self, operation: str, **arguments: Any) -> Any:
        return self._fs.call_s3(operation, Bucket=self._bucket, **arguments)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise ModelyardError(
                f"There are no credentials for {self.uri}.",
                "Set AWS_PROFILE, or the AWS key variables. Pods get theirs from cluster.secrets.storage.",
            ) from None
        except PermissionError as error:
            raise ModelyardError(
                f"The store refused access to {self.uri}: {first_line(error)}.",
                "Check the credentials, what their policy allows, and whether the bucket requires storage.encryption.",
            ) from None
        except (OSError, exceptions.BotoCoreError, exceptions.ClientError, TransportError) as error:
            if "StorageFull" in str(error.__cause__) or "QuotaExceeded" in str(error.__cause__):
                raise DiskFull(f"The store that holds {self.uri} is full.", "Free some space with `gc`.") from None
            raise ModelyardError(
                f"Cannot use {self.uri}: {first_line(error)}.",
                "Check storage.uri, storage.endpoint_url and the network, and run again.",
            ) from None


def _parts(chunks: Iterable[Chunk], size: int) -> Iterator[bytes]:
    """Regroups chunks into parts. All but the last have exactly this size, which Cloudflare R2 insists on."""
    held: list[memoryview] = []
    room = size
    for given in chunks:
        chunk = memoryview(given)
        while chunk:
            held.append(chunk[:room])
            chunk, room = chunk[room:], room - len(held[-1])
            if not room:
                yield _joined(held)
                room = size
    if held:
        yield _joined(held)


def _joined(held: list[memoryview]) -> bytes:
    data = b"".join(held)
    held.clear()
    return data
