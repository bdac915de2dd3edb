"""Parses the container of a .sonde file, as docs/file-format.md describes it."""

import struct
import subprocess

FILE_HEADER_SIZE = 12
CHUNK_HEADER_SIZE = 16
ZSTD_EMPTY_LAST_BLOCK = b"\x01\x00\x00"


def decompress_chunks(data: bytes) -> list[bytes]:
    """Returns the uncompressed payload of each nonempty chunk of the file content `data`."""
    stream, payload_sizes, offset = b"", [], FILE_HEADER_SIZE
    while offset < len(data):
        compressed_size, payload_size = struct.unpack_from("<II", data, offset)
        offset += CHUNK_HEADER_SIZE
        stream += data[offset:offset + compressed_size]
        payload_sizes.append(payload_size)
        offset += compressed_size
    stream += ZSTD_EMPTY_LAST_BLOCK  # the writer never ends its zstd frame
    payloads = subprocess.run(["zstd", "-dc"], input=stream, capture_output=True, check=True).stdout
    return [payloads[sum(payload_sizes[:index]):][:size]
            for index, size in enumerate(payload_sizes) if size]
