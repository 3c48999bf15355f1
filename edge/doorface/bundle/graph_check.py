"""Finds ONNX tensors that are kept in other files, which onnxruntime would open.

The device has no `onnx` package, so this follows the protobuf wire format, by the field numbers of `onnx.proto`.
"""

from collections.abc import Iterator

# For each message, the fields on a way to a tensor.
_NESTED = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
_EXTERNAL_DATA, _DATA_LOCATION = 13, 14
_VARINT, _SIZED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
MAX_FIELDS = 1_000_000
_NOT_A_GRAPH = "it is not an ONNX graph"


def check_self_contained(graph: bytes) -> None:
    # onnxruntime reads a file with this signature in its own format, which this check does not cover.
    if graph[4:8] == b"ORTM":
        raise ValueError(_NOT_A_GRAPH)
    waiting, fields = [("model", memoryview(graph))], 0
    while waiting:
        kind, message = waiting.pop()
        for number, value in _fields(message):
            fields += 1
            if fields > MAX_FIELDS:
                raise ValueError(f"the graph has more than the limit of {MAX_FIELDS} fields")
            if kind == "tensor" and (number == _EXTERNAL_DATA or (number == _DATA_LOCATION and value != 0)):
                raise ValueError("the graph points to files outside the bundle")
            if number in _NESTED[kind] and isinstance(value, memoryview):
                waiting.append((_NESTED[kind][number], value))


def _fields(message: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        # Protobuf's own parser drops a key's bits past 32.
        number, wire_type = divmod(key % 2**32, 8)
        if wire_type == _VARINT:
            value, at = _varint(message, at)
            yield number, value
            continue
        if wire_type != _SIZED and wire_type not in _FIXED_BYTES:
            raise ValueError(_NOT_A_GRAPH)
        size, at = _varint(message, at) if wire_type == _SIZED else (_FIXED_BYTES[wire_type], at)
        if at + size > len(message):
            raise ValueError(_NOT_A_GRAPH)
        yield number, message[at : at + size] if wire_type == _SIZED else 0
        at += size


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(message[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise ValueError(_NOT_A_GRAPH)
