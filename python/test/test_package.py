"""Run by packages/cli/test/python.test.ts, against the installed wheel."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path
from urllib.request import urlopen

import hlo_refinery as rf
import jax
import jax.numpy as jnp
import numpy as np
from numpy.testing import assert_allclose

jax.config.update("jax_enable_x64", True)

FOLDER = Path(tempfile.mkdtemp())
ENDLESS = """func.func @main(%x: tensor<f64>) -> tensor<f64> {
  %y = stablehlo.while(%a = %x) : tensor<f64> cond {
    %zero = stablehlo.constant dense<0.0> : tensor<f64>
    %on = stablehlo.compare GT, %a, %zero : (tensor<f64>, tensor<f64>) -> tensor<i1>
    stablehlo.return %on : tensor<i1>
  } do {
    %next = stablehlo.sqrt %a : tensor<f64>
    stablehlo.return %next : tensor<f64>
  }
  return %y : tensor<f64>
}"""


def decay(t, params, unused):
    counts = params["amplitude"] * jnp.exp(-params["rate"] * t)
    return {"counts": counts, "total": counts.sum()}


def example(n):
    return np.linspace(0, 1, n), {"amplitude": 2.0, "rate": 0.5}, np.zeros(3)


class Symbolic(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        path = FOLDER / "decay.refinery"
        rf.export(
            decay,
            path,
            example=example,
            dims={"n": (2, 100)},
            units={"rate": "1/s"},
            citation="Ours",
        )
        cls.model, cls.bundle = rf.load(path), np.load(path)

    def test_takes_arguments_by_position_name_or_path(self):
        t, params, unused = example(500)
        wanted = decay(t, params, unused)
        for got in (
            self.model(t, params, unused),
            self.model(params=params, t=t),
            self.model(t, 2, rate=0.5),
        ):
            self.assertEqual(got._fields, ("counts", "total"))
            assert_allclose(got.counts, wanted["counts"], 1e-14)
        self.assertEqual(self.model.dims, {"n": (2, None)})

    def test_a_warm_call_sees_new_values(self):
        t = np.ones(4)
        totals = [self.model(t[::-1], rate=rate).total for rate in (0.0, 1.0, 0.0)]
        assert_allclose(totals, [8, 8 / np.e, 8])

    def test_arrays_may_be_larger_than_the_pipe(self):
        t = np.linspace(0, 1, 1_000_000)
        assert_allclose(self.model(t).counts, 2 * np.exp(-0.5 * t), 1e-14)

    def test_the_bundle_has_the_authors_answers_and_words(self):
        manifest = self.bundle["manifest.json"].decode()
        for word in '"engine": "author"', '"unit": "1/s"', '"citation": "Ours"':
            self.assertIn(word, manifest)

    def test_the_bundle_names_the_authors_file_but_no_folder(self):
        self.assertIn(b'"test_package.py"', self.bundle["model.mlir"])
        for name in self.bundle:
            self.assertNotIn(str(Path(__file__).parent).encode(), bytes(self.bundle[name]))

    def test_refusals_are_exceptions(self):
        with self.assertRaisesRegex(rf.RefineryError, "n >= 2"):
            self.model(np.ones(1))
        with self.assertRaisesRegex(rf.RefineryError, "rat"):
            self.model(np.ones(3), rat=1.0)
        with self.assertRaisesRegex(TypeError, "t is given twice"):
            self.model(np.ones(3), t=np.ones(3))

    def test_grad_batch_and_engines(self):
        t = np.array([0.0, 1, 2])
        slope = self.model.grad("rate", of="total")(t, rate=0.0)[-1]
        batched = self.model.batch("rate").using("interpreter")(t, rate=[0.0, 0.0])
        assert_allclose([slope, *batched.total], [-6, 6, 6])

    def test_a_view_holds_what_it_is_given_and_refuses_the_rest(self):
        view = self.model.view
        view.set(t=np.ones(7), rate=3)
        with self.assertRaisesRegex(rf.RefineryError, "n >= 2"):
            view.set(t=np.ones(1))
        self.assertEqual(view.values, {"params['amplitude']": 2, "params['rate']": 3})
        self.assertEqual(view.sizes, {})

    def test_open_serves_the_page(self):
        with urlopen(self.model.open(browser=False)) as answer:
            self.assertIn("<title>Refinery", answer.read().decode())

    def test_to_jax_goes_through_jax_transforms(self):
        main = self.model.to_jax()
        t = np.array([0.0, 1, 2])
        slope = jax.grad(lambda rate: jax.tree.leaves(main(t, 2.0, rate, np.zeros(3)))[1])
        self.assertEqual(jax.jit(slope)(0.0), -6)

    def test_fit(self):
        t = np.linspace(0, 3, 20)
        setup = {"free": ["amplitude", "rate"], "inputs": {"t": t}, "of": "counts", "sigma": 0.1}
        fit = self.model.fit(5 * np.exp(-1.5 * t), **setup)
        assert_allclose(list(fit.values.values()), [5, 1.5], 1e-9)
        jacobian = np.stack([np.exp(-1.5 * t), -5 * t * np.exp(-1.5 * t)]) / 0.1
        assert_allclose(
            list(fit.errors.values()), np.linalg.inv(jacobian @ jacobian.T).diagonal() ** 0.5, 1e-8
        )
        self.assertRegex(repr(fit), r"rate'\] = 1\.500 ± 0\.0\d\d\n")
        with self.assertRaisesRegex(rf.FitError, "on a bound"):
            self.model.fit(5 * np.exp(-1.5 * t), bounds={"rate": (None, 1)}, **setup)

    def test_a_table_brings_its_inputs_and_errors(self):
        t = np.linspace(0, 3, 20)
        y, error = 5 * np.exp(-1.5 * t) + 0.01 * np.sin(9 * t), 0.1 + t
        path = FOLDER / "counts.csv"
        np.savetxt(path, np.c_[t, y, error], delimiter=",", header="t,counts,error", comments="")
        free = ["amplitude", "rate"]
        weighted, plain = (
            self.model.fit(y, free=free, inputs={"t": t}, of="counts", sigma=sigma).chi2
            for sigma in (error, None)
        )
        columns = {"t (s)": t, "counts": y, "error": error, "who": ["me"] * 20}
        for table in path, columns, np.genfromtxt(path, delimiter=",", names=True):
            assert_allclose(self.model.fit(table, free=free).chi2, weighted)
        assert_allclose(self.model.fit(path, free=free, sigma="none").chi2, plain)
        with self.assertWarnsRegex(rf.RefineryWarning, "Left out run,"):
            self.model.fit(columns | {"run": t}, free=free)
        with self.assertRaisesRegex(FileNotFoundError, "lost.csv"):
            self.model.fit(FOLDER / "lost.csv", free=free)
        with self.assertRaisesRegex(TypeError, "error is partly text"):
            self.model.fit(columns | {"error": [*error[1:], "?"]}, free=free)


class Exporting(unittest.TestCase):
    def test_a_model_that_refuses_symbolic_sizes_is_lifted(self):
        def smooth(x):
            return jnp.interp(np.array([0.3, 0.6]), jnp.sort(x), jnp.cumsum(x)) / len(x)

        def draw(n):
            return np.random.default_rng(n).uniform(size=n)

        model = rf.export(
            smooth, FOLDER / "smooth.refinery", example=draw, dims={"n": (8, 100_000)}
        )
        self.assertEqual(model.dims, {"n": (8, 100_000)})
        assert_allclose(model(draw(777)), smooth(draw(777)), 1e-12)

    def test_a_bundle_opens_at_the_authors_size_and_its_formulas_follow_others(self):
        def export(**options):
            path = FOLDER / "open.refinery"
            return rf.export(decay, path, example=example, dims={"n": (2, 10_000)}, **options)

        self.assertEqual(export()().counts.shape, (64,))
        model = export(sizes={"n": 5}, formulas={"t": "2*x"})
        assert_allclose(model().counts, 2 * np.exp(-np.linspace(0, 1, 5)))
        assert_allclose(model.using(sizes={"n": 3})().counts, 2 * np.exp([0, -0.5, -1]))
        with self.assertRaisesRegex(rf.RefineryError, "t: .*tau"):
            export(formulas={"t": "tau*x"})

    def test_an_export_that_differs_from_its_function_is_not_written(self):
        def odd(x):
            return x * (1 if len(x) in (4, 9, 20) else 2)

        path = FOLDER / "odd.refinery"
        with self.assertRaisesRegex(rf.RefineryError, "does not give what the function does"):
            rf.export(odd, path, example=lambda n: np.ones(n), dims={"n": (4, 9, 20)})
        self.assertFalse(path.exists())

    def test_f64_is_not_turned_into_f32(self):
        with jax.enable_x64(False), self.assertRaisesRegex(rf.RefineryError, "jax_enable_x64"):
            rf.export(jnp.sin, FOLDER / "sin.refinery", example=lambda: np.ones(2))


class Process(unittest.TestCase):
    def test_ctrl_c_stops_a_run_and_the_next_call_works(self):
        model = rf.load(ENDLESS)
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        with self.assertRaises(KeyboardInterrupt):
            model(1.0)
        self.assertEqual(model(-1.0), -1)

    def test_calling_needs_no_jax_and_node_ends_with_python(self):
        script = f"""import sys, hlo_refinery as rf
model = rf.load({ENDLESS!r})
model(-1.0)
print("jax" in sys.modules, flush=True)
model(1.0)"""
        with subprocess.Popen(
            [sys.executable, "-c", script],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as child:
            self.assertEqual(child.stdout.readline().split()[0], "False")
            time.sleep(0.2)
            child.kill()
            child.wait()
            # Node shares this pipe, so it ends only when Node has.
            self.assertEqual(child.stderr.read(), "")

    def test_the_command_comes_with_it(self):
        done = subprocess.run([sys.executable, "-m", "hlo_refinery", "run"], capture_output=True)
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"file", done.stderr)

    def test_without_node_it_says_how_to_get_it(self):
        script = "import hlo_refinery as rf; rf.load(b'')"
        done = subprocess.run(
            [sys.executable, "-c", script],
            env=os.environ | {"PATH": ""},
            capture_output=True,
            text=True,
        )
        self.assertIn("nodejs.org", done.stderr)
