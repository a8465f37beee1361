"""What a compiled program costs, read from its text: kernels launched and bytes moved, loop by loop.

Bytes are those of each kernel's operands and results, as if there were no cache. A library's workspace is none.
"""

import dataclasses
import math
import re
from collections.abc import Iterator, Mapping

_COMPUTATION = re.compile(r"^(ENTRY )?%(\S+) \([^\n]*\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_INSTRUCTION = re.compile(r"^\s*(ROOT )?%(\S+) = (.+?) ([a-z][a-z0-9-]*)\(([^)]*)\)(.*)$", re.MULTILINE)
_ARRAY = re.compile(r"\b(?:pred|[a-z]+(\d+)\w*)\[([\d,]*)\]")
_NAME = re.compile(r"%([^\s,(){}]+)")
_WORKSPACE = re.compile(r", [su]8\[\d+\]\{0\}\)$")  # what a library may use, after its result
_VIEWS = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "opt-barrier", "after-all"}
_READS_A_PART = {"slice", "dynamic-slice", "gather"}
_UPDATE_OPERAND = {"dynamic-update-slice": 1, "scatter": 2}  # these write into their first operand, in place


@dataclasses.dataclass(frozen=True)
class Instruction:
    opcode: str
    size: int  # bytes of its result
    operands: list[str]
    attributes: str
    is_root: bool

    def callees(self, key: str) -> list[str]:
        return [
            name
            for group in re.findall(rf"\b(?:{key})=(\{{[^}}]*\}}|\S+)", self.attributes)
            for name in _NAME.findall(group)
        ]


Computation = Mapping[str, Instruction]


@dataclasses.dataclass(frozen=True)
class Loop:
    """One trip's cost includes its inner loops. A loop of unknown length counts as one trip."""

    scope: str  # the names that JAX traced it under
    trips: int | None
    kernels: int
    bytes: int
    inner: list["Loop"]

    @property
    def total_bytes(self) -> int:
        return (self.trips or 1) * self.bytes

    def below(self) -> Iterator["Loop"]:
        for loop in self.inner:
            yield loop
            yield from loop.below()


def cost_of(text: str) -> Loop:
    """The whole program, as a loop of one trip. `text` is `compiled.as_text()`."""
    found = _COMPUTATION.findall(text)
    computations = {name: _instructions(body) for _, name, body in found}

    def as_loop(name: str, scope: str, trips: int | None) -> Loop:
        kernels = 0
        moved = 0
        inner = []
        for computation, instruction in launched(name):
            if instruction.opcode == "while":
                count = re.search(r'"known_trip_count":\{"n":"(\d+)"', instruction.attributes)
                names = re.search(r'op_name="([^"]*)"', instruction.attributes)
                (body,) = instruction.callees("body")
                inner.append(as_loop(body, names[1] if names else "", int(count[1]) if count else None))
            else:
                kernels += 1
                moved += _bytes_moved(instruction, computation, computations)
        kernels += sum((loop.trips or 1) * loop.kernels for loop in inner)
        return Loop(scope, trips, kernels, moved + sum(loop.total_bytes for loop in inner), inner)

    def launched(name: str) -> Iterator[tuple[Computation, Instruction]]:
        """Calls are inlined, and every branch of a conditional counts."""
        for instruction in computations[name].values():
            if instruction.opcode in ("call", "conditional", "async-start"):
                for callee in instruction.callees("to_apply|calls|branch_computations|(?:true|false)_computation"):
                    yield from launched(callee)
            elif instruction.opcode not in _VIEWS and not instruction.opcode.endswith("-done"):
                yield computations[name], instruction

    return as_loop(next(name for is_entry, name, _ in found if is_entry), "", 1)


def _instructions(body: str) -> Computation:
    return {
        name: Instruction(
            opcode,
            _size(_WORKSPACE.sub(")", shape) if opcode == "custom-call" else shape),
            _NAME.findall(operands),
            attributes,
            bool(root),
        )
        for root, name, shape, opcode, operands, attributes in _INSTRUCTION.findall(body)
    }


def _size(shape: str) -> int:
    arrays = _ARRAY.findall(shape)
    return sum(math.ceil(int(bits or 8) / 8) * math.prod(map(int, re.findall(r"\d+", sides))) for bits, sides in arrays)


def _bytes_moved(kernel: Instruction, around: Computation, computations: Mapping[str, Computation]) -> int:
    if kernel.opcode != "fusion":
        if kernel.opcode in _UPDATE_OPERAND:
            return 2 * _written(kernel, around)
        return kernel.size + sum(_read_by(kernel, name, around) for name in kernel.operands)
    fused = computations[kernel.callees("calls")[0]]
    parameters = [name for name, each in fused.items() if each.opcode == "parameter"]
    read = sum(min(fused[name].size, _read(name, fused)) for name in parameters)
    return read + _written(next(each for each in fused.values() if each.is_root), fused)


def _read(name: str, fused: Computation) -> int:
    """How much of an array all its users take."""
    users = {user: each for user, each in fused.items() if name in each.operands}
    return sum(
        _read(user, fused) if each.opcode == "bitcast" and not each.is_root else _read_by(each, name, fused)
        for user, each in users.items()
    )


def _read_by(user: Instruction, name: str, computation: Computation) -> int:
    if name == user.operands[0] and user.opcode in _UPDATE_OPERAND:
        return 0
    return user.size if name == user.operands[0] and user.opcode in _READS_A_PART else computation[name].size


def _written(result: Instruction, computation: Computation) -> int:
    if result.opcode in ("tuple", "bitcast"):
        return sum(_written(computation[name], computation) for name in result.operands)
    if result.opcode in _UPDATE_OPERAND:
        return computation[result.operands[_UPDATE_OPERAND[result.opcode]]].size
    return result.size
