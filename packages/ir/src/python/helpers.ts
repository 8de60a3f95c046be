import { py } from "./code.ts";
import { OPAQUE, type Term, type Terms } from "./term.ts";

/** Definitions for what JAX has no function for. A file holds those that it uses. */
export const HELPERS = {
  total_order: `def total_order(x):
    """Integers that order as IEEE 754 orders floats: -nan, -inf, -0.0, 0.0, inf, nan."""
    bits = x.view(f"int{8 * x.dtype.itemsize}")
    return jnp.where(bits < 0, bits ^ jnp.iinfo(bits.dtype).max, bits)`,

  integer_power: `def integer_power(x, y):
    """x**y with wrap-around. A negative power of anything but 1 and -1 is 0."""
    result = jnp.where((y < 0) & (jnp.abs(x) != 1), 0, jnp.ones_like(x))
    for bit in range(jnp.iinfo(y.dtype).bits):
        result, x = jnp.where((y >> bit) & 1, result * x, result), x * x
    return result`,

  failed_check: `def failed_check(reached, *types):
    """Stands where the model called back into its author's Python, as a check does to raise."""
    def stop(reached):
        if reached:
            raise RuntimeError("The model reached a check or callback of its author's.")
        return [np.zeros(*each) for each in types]

    results = [jax.ShapeDtypeStruct(*each) for each in types]
    return jax.pure_callback(stop, results, reached, vmap_method="sequential")`,

  selected: `def selected(x, prefers, window, strides, padding, shape):
    """For each window, the flat index of the element that it selects, or x.size for none."""
    places = jnp.arange(x.size).reshape(x.shape)
    places = lax.pad(places, x.size, [(low, high, 0) for low, high in padding])
    best, flat = jnp.full(shape, x.size), x.ravel()
    for offset in np.ndindex(*window):
        at = places[tuple(slice(o, o + n * s, s) for o, n, s in zip(offset, shape, strides))]
        stays = (best < x.size) & jnp.vectorize(prefers)(flat[best], flat[at])
        best = jnp.where(stays | (at == x.size), best, at)
    return best`,
} as const;

export function helper(w: Terms, name: keyof typeof HELPERS): Term {
  return w.make("helper", [], py`${name}`, OPAQUE, { isCheap: true, helper: HELPERS[name] });
}
