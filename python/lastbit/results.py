"""The class of each result, and of each object in one. Their attributes are the fields of the command's JSON."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from ._result import Result

#: `measured` had no limit to meet. `incomplete` left some inputs untried or undecided.
Verdict: TypeAlias = Literal["measured", "pass", "fail", "incomplete"]
#: A `wrong` kernel failed its audit, so its speed does not count.
SpeedVerdict: TypeAlias = Literal["faster", "slower", "tie", "wrong"]
#: A bit pattern in hex, such as `"0x3f800000"`.
Bits: TypeAlias = str


class Origin(Result):
    """What a target's results depend on. Its attributes vary with the target: a callable has `arrays`."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> str: ...


class MapAxis(Result):
    name: str
    #: What each cell along it spans, as `LO..HI`.
    bands: list[str]


class Map(Result):
    """Where the errors or the differences are, as a row of characters for each row of cells."""

    across: MapAxis
    down: MapAxis
    cells: list[str]
    #: The row and the column of the cell with the largest error.
    worst: list[int] | None


# Functions


class Argument(Result):
    name: str
    format: str


class Call(Result):
    """How a ragged, unaligned or mixed call was made."""

    index: int | None
    offsets: list[int]
    guard: str | None


class Witness(Result):
    """An input that shows a finding, with the target's result and the correctly rounded one."""

    args: list[Bits]
    got: Bits | None
    want: Bits | None
    #: For a vector target, the arguments in every lane of that call.
    vector: list[list[Bits]]
    call: Call | None


class CallFinding(Result):
    kind: str
    count: int
    cause: str
    witness: Witness
    stock: Bits | None


class Calls(Result):
    """The ragged, unaligned and mixed calls of a target that takes arrays."""

    count: int
    longest: int
    varies: bool
    unfinished: bool
    findings: list[CallFinding]


class Clause(Result):
    """One clause of a limit, with its part of the results."""

    domain: str | None
    limit: str
    inputs: int
    over_limit: int
    special: int
    max_ulp: float
    max_abs: float
    worst: Witness | None
    margin: float | None
    tightest: str | None


class Category(Result):
    """The results that are wrong in one way, such as `nan-for-number`."""

    kind: str
    #: The count that it is part of: `misrounded`, `special`, `excused` or `undecided`.
    class_: str
    count: int
    witness: Witness | None


class Bin(Result):
    """It counts the errors above the previous bin's edge, up to its own."""

    up_to_ulp: float
    count: int


class Region(Result):
    """The results for one stretch of an argument's bit patterns."""

    first: Bits
    last: Bits
    inputs: int
    misrounded: int
    special: int
    over_limit: int
    limit_ulp: float | None
    max_ulp: float
    worst: Witness | None


class Run(Result):
    """How a sweep went."""

    seed: int
    seconds: float
    threads: int
    oracle: str
    simd: str
    mpfr_calls: int


class FunctionResult(Result):
    """What every sweep says, whether against the exact value or another target."""

    kind: str
    target: str
    verdict: Verdict
    function: str
    format: str
    arguments: list[Argument]
    rounding: str
    saturate: bool
    ulp_definition: str
    limit: str | None
    abs_limit: str | None
    allow: list[str]
    spec: str | None
    inherits: list[str]
    source: str | None
    ranges: list[str]
    inputs: int
    #: Whether every input in the ranges was tried. If not, each maximum is a lower bound.
    exhaustive: bool
    interrupted: bool
    #: Wrong NaNs, infinities and signs of zero.
    special: int
    excused: int
    over_limit: int
    calls: Calls | None
    ns_per_call: float
    origin: Origin
    run: Run


class SweepResult(FunctionResult):
    """A function, held against the exact value."""

    inputs_in_range: float
    max_ulp: float
    worst: Witness | None
    max_abs: float
    worst_abs: Witness | None
    max_rel: float
    worst_rel: Witness | None
    misrounded: int
    undecided: int
    first_over: Witness | None
    unbounded: int
    clauses: list[Clause]
    categories: list[Category]
    histogram: list[Bin]
    region_argument: str
    regions: list[Region]
    map: Map | None
    #: In a shard, what merging needs. Its fields are not for other programs.
    part: Any


class AgainstWitness(Result):
    """An input at which two targets differ, with each one's result and the correctly rounded one."""

    args: list[Bits]
    got: Bits | None
    stock: Bits | None
    want: Bits | None


class Nearer(Result):
    """Of the inputs whose results differ, how often the exact value is nearer to each."""

    target: int
    stock: int
    neither: int
    undecided: int


class AgainstResult(FunctionResult):
    """A function, held against another."""

    against: str
    steps_limit: int | None
    differing: int
    max_steps: int
    worst: AgainstWitness | None
    first: AgainstWitness | None
    first_special: AgainstWitness | None
    nearer: Nearer | None
    stock_ns_per_call: float
    stock_origin: Origin


class SourceResult(Result):
    """The kernel that a device would run."""

    kind: str
    target: str
    source: str
    flags: str


class Baseline(Result):
    """The lock's measurement that an entry is held against."""

    max_ulp: float
    searched_max_ulp: float | None
    misrounded: int
    is_same_method: bool
    covers_inputs: bool
    is_same_platform: bool
    has_changed: bool


class CheckResult(SweepResult):
    """A function, held to its limit in the lock."""

    name: str
    variant: str
    status: Literal["holds", "improved", "drifted", "broken", "raised", "stale", "incomplete"]
    cause: str | None
    notes: list[str]
    reproduce: str | None
    baseline: Baseline | None
    witness_max_ulp: float
    witness_fails: bool
    climbing: bool


# Tensors


class Operand(Result):
    source: str
    format: str


class Place(Result):
    """One element, on both sides."""

    index: list[int]
    actual: Bits
    expected: Bits
    actual_value: str
    expected_value: str


class Tolerance(Result):
    atol: float | None
    rtol: float | None
    steps: int | None


class Allowance(Tolerance):
    """The tolerance in use."""

    #: Where it came from, if it was not asked for.
    source: str | None


class Sufficient(Tolerance):
    """The smallest tolerance of each sort that would pass on its own."""

    #: `atol` beside the `rtol` that was in use.
    atol_with_rtol: float | None


class StepBin(Result):
    """It counts the distances above the previous bin's edge, up to its own."""

    up_to_steps: int | None
    count: int


class NearZero(Result):
    """The largest relative difference comes only from elements under `below`."""

    below: float
    max_rel_elsewhere: float


class Cause(Result):
    """A likely cause of a difference, such as `reordering` or `transpose`."""

    kind: str
    summary: str
    evidence: str


class Nearness(Result):
    """One side's distance from the truth."""

    nearer: int
    special: int
    max_abs: float
    rms: float


class Truth(Result):
    nearer: Literal["actual", "expected", "neither"]
    actual: Nearness
    expected: Nearness


class DiffResult(Result):
    """Two tensors."""

    kind: str
    name: str
    verdict: Literal["identical", "equivalent", "divergent"]
    #: The side that has no tensor of this name.
    missing_from: Literal["actual", "expected"] | None
    actual: Operand | None
    expected: Operand | None
    shape: list[int]
    tolerance: Allowance
    elements: int
    identical: int
    #: How many elements are outside the tolerance.
    mismatched: int
    special: int
    mismatches: list[Place]
    first_special: Place | None
    max_abs: float
    worst_abs: Place | None
    max_rel: float
    worst_rel: Place | None
    max_steps: int
    worst_steps: Place | None
    step_format: str | None
    near_zero: NearZero | None
    rms: float
    #: The mean of actual minus expected.
    bias: float
    above: int
    below: int
    histogram: list[StepBin]
    map: Map | None
    smallest_tolerance: Sufficient | None
    causes: list[Cause]
    truth: Truth | None
    notes: list[str]


# Kernels


class Fault(Result):
    """One way in which a kernel is wrong, such as `dropped-term`."""

    kind: str
    evidence: str
    #: The row and the column of an output that shows it.
    output: list[int] | None
    term: int | None


class AuditResult(Result):
    """A kernel's audit at one shape."""

    kind: str
    target: str
    verdict: Verdict
    faults: list[Fault]
    shape: str
    abi: str
    layout: str
    format: str
    out_format: str
    narrowed_inputs: str | None
    accumulator: str | None
    zeroed_output: bool
    skips_zeros: bool
    flushes: bool
    aligned: bool
    #: Its error on random data, as a share of what any order could plausibly have.
    error_share: float | None
    #: With `rtol`, it admits any two right kernels at this shape, for inputs of magnitude up to 1.
    atol: float | None
    rtol: float | None
    calls: int
    repeats: int
    seed: int
    origin: Origin


class RecipeResult(Result):
    """A kernel, held against a recipe."""

    kind: str
    target: str
    shape: str
    verdict: Verdict
    explanation: list[str]
    #: The K that the recipe holds for, in words.
    reach: str | None
    mismatch: str | None
    compared: int
    contrast: str | None
    written: str | None
    warning: str | None
    #: The TOML.
    recipe: str | None


class Profile(Result):
    """How far some results are from others, in scaled ULP."""

    #: The share of outputs with the same bits.
    identical: float
    median: float
    p99: float
    max: float
    rms: float


class StepResult(Result):
    """One step of a trade-off, at one shape."""

    kind: str
    target: str
    shape: str
    step: str
    previous: str | None
    change: str
    remedy: bool
    matched: bool
    unmatched: str | None
    verdict: SpeedVerdict
    faults: list[str]
    speedup: float
    speedup_ci: list[float]
    seconds: float
    stock_seconds: float
    speedup_vs_previous: float
    verdict_vs_previous: SpeedVerdict
    unbeaten: bool
    outputs: int
    vs_previous: Profile
    vs_stock: Profile
    vs_baseline: Profile
    vs_exact: Profile
    #: Its RMS error over that of the step that it comes from.
    error_ratio: float
    spread: Profile | None
    data: str
    seed: int
    threads: int
    origin: Origin
