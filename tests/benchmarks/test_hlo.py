"""Reading the cost of a compiled program."""

import hlo
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

PROGRAM = """
%write (p0: f32[100,10], p1: f32[1,10], p2: s32[]) -> f32[100,10] {
  %p0 = f32[100,10]{1,0} parameter(0)
  %p1 = f32[1,10]{1,0} parameter(1)
  %p2 = s32[] parameter(2)
  ROOT %put = f32[100,10]{1,0} dynamic-update-slice(%p0, %p1, %p2, %p2)
}

%read (q0: f32[100,10], q1: s32[]) -> bf16[1,10] {
  %q0 = f32[100,10]{1,0} parameter(0)
  %q1 = s32[] parameter(1)
  %row = f32[1,10]{1,0} dynamic-slice(%q0, %q1, %q1), dynamic_slice_sizes={1,10}
  ROOT %narrow = bf16[1,10]{1,0} convert(%row)
}

%body (carry: (f32[100,10], f32[1,10], s32[])) -> (f32[100,10], f32[1,10], s32[]) {
  %carry = (f32[100,10]{1,0}, f32[1,10]{1,0}, s32[]) parameter(0)
  %ring = f32[100,10]{1,0} get-tuple-element(%carry), index=0
  %new = f32[1,10]{1,0} get-tuple-element(%carry), index=1
  %at = s32[] get-tuple-element(%carry), index=2
  %old = bf16[1,10]{1,0} fusion(%ring, %at), kind=kLoop, calls=%read
  %after = f32[100,10]{1,0} fusion(%ring, %new, %at), kind=kLoop, calls=%write
  ROOT %next = (f32[100,10]{1,0}, f32[1,10]{1,0}, s32[]) tuple(%after, %new, %at)
}

ENTRY %main (start: (f32[100,10], f32[1,10], s32[]), mask: pred[8]) -> pred[8] {
  %start = (f32[100,10]{1,0}, f32[1,10]{1,0}, s32[]) parameter(0)
  %mask = pred[8]{0} parameter(1)
  %end = (f32[100,10]{1,0}, f32[1,10]{1,0}, s32[]) while(%start), condition=%test, body=%body, backend_config={"known_trip_count":{"n":"7"}}
  ROOT %same = pred[8]{0} copy(%mask)
}
"""  # noqa: E501


def test_a_slice_and_an_update_in_place_move_only_their_part():
    cost = hlo.cost_of(PROGRAM)
    read, write = 40 + 4 + 20, 40 + 4 + 40
    assert (cost.kernels, cost.bytes) == (7 * 2 + 1, 7 * (read + write) + 2 * 8)


def test_the_loops_of_a_real_program_are_found_by_name():
    def program(x):
        with jax.named_scope("counted"):
            x = lax.scan(lambda x, _: (jnp.tanh(x @ x), None), x, length=9)[0]
        return lax.while_loop(lambda x: x.sum() < 5, lambda x: x @ x + 1, x)

    counted, unknown = hlo.cost_of(jax.jit(program).lower(np.ones((64, 64), "f")).compile().as_text()).inner
    assert (counted.trips, unknown.trips) == (9, None) and "counted" in counted.scope
    assert counted.bytes >= 3 * 64 * 64 * 4
