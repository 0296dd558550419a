import sys

import pytest

pytestmark = pytest.mark.skipif("t" not in sys.abiflags, reason="this Python always has a GIL")


def test_the_engine_leaves_the_gil_off(run_program):
    """With nothing to force it: `make test` sets PYTHON_GIL=0, for the sake of other packages."""
    source = """
        import sys
        from importlib import import_module
        from pathlib import Path
        from sysconfig import get_config_var

        import engine as mx

        package, suffix = Path(mx.__file__).parent, get_config_var("EXT_SUFFIX")
        extensions = [path.relative_to(package.parent) for path in package.rglob(f"*{suffix}")]
        assert extensions and sys.flags.gil is None
        for path in extensions:
            import_module(str(path).removesuffix(suffix).replace("/", "."))

        net = mx.gluon.nn.Dense(2)
        net.initialize()
        net.hybridize()
        trainer = mx.gluon.Trainer(net.collect_params(), "adam")
        for batch in mx.gluon.data.DataLoader(mx.nd.ones((8, 3)), batch_size=4):
            with mx.autograd.record():
                loss = net(batch)
            loss.backward()
            trainer.step(4)
        assert not mx.push(sys._is_gil_enabled, reads=[loss]).result()
    """
    run_program(source, PYTHON_GIL="")
