import numpy as np

OPTIMIZERS = [
    ("sgd", {}), ("sgd", {"momentum": 0.9}), ("nag", {}), ("nag", {"momentum": 0.8}), ("signum", {"wd_lh": 0.1}),
    ("signum", {"momentum": 0}), ("ftml", {}), ("lars", {"momentum": 0.9, "eta": 0.5}), ("lars", {}), ("lamb", {}),
    ("lamb", {"bias_correction": False, "lower_bound": 3.0, "upper_bound": 4.0}), ("dcasgd", {}),
    ("adam", {}), ("adagrad", {}), ("rmsprop", {}), ("adadelta", {}), ("ftrl", {}),
    ("rmsprop", {"centered": True, "clip_weights": 0.9}), ("adamax", {}), ("nadam", {}),
    ("lbsgd", {"momentum": 0.9}), ("lbsgd", {"batch_scale": 2, "warmup_epochs": 1, "updates_per_epoch": 5}),
    ("lbsgd", {"warmup_strategy": "lars"}), ("groupadagrad", {"wd": 0}),
]  # fmt: skip
UPDATES = {
    "sgd_update": 0, "sgd_mom_update": 1, "nag_mom_update": 1, "signsgd_update": 0, "signum_update": 1,
    "adam_update": 2, "ftrl_update": 2, "rmsprop_update": 1, "rmspropalex_update": 3,
}  # fmt: skip


def train(mx, name, options, dtype="float32"):
    rng = np.random.RandomState(0)
    optimizer = mx.optimizer.create(name, param_idx2name={0: "a_weight", 1: "a_bias", 2: "b_gamma"}, **options)
    optimizer.set_lr_mult({"b_gamma": 0.5})
    updater = mx.optimizer.get_updater(optimizer)
    weights = [mx.nd.array(rng.randn(3, 2), dtype=dtype) for _ in range(3)]
    for _ in range(6):
        updater([0, 1, 2], [mx.nd.array(rng.randn(3, 2), dtype=dtype) for _ in weights], weights)
    return [weights, optimizer.num_update, float(optimizer.learning_rate)]


def cases(mx):
    nd, schedules = mx.nd, mx.lr_scheduler
    for name, options in OPTIMIZERS:
        yield f"{name} {options}", train(mx, name, options)
        more = {"learning_rate": 0.1, "wd": 0.3, "rescale_grad": 0.5, "clip_gradient": 0.4, **options}
        if name == "nag":
            more["wd"] = 0  # with decay, MXNet computes the momentum from a weight that it has already overwritten
        yield f"{name} {more}", train(mx, name, more)
        if name == "lbsgd":
            continue  # MXNet reads its schedule one update late, and only for the first weight
        yield f"{name} {options} half", train(mx, name, {**more, "multi_precision": True}, "float16")
        schedule = schedules.FactorScheduler(2, 0.5, base_lr=0.05)
        yield f"{name} {options} scheduled", train(mx, name, {**options, "lr_scheduler": schedule})

    for name, count in UPDATES.items():
        arrays = [nd.array(np.random.RandomState(seed).rand(4)) for seed in range(2)]
        arrays += [nd.zeros(4) for _ in range(count)]
        for options in ({}, {"wd": 0.1, "rescale_grad": 2, "clip_gradient": 1}):
            arrays[0] = getattr(nd, name)(*arrays, lr=0.1, **options)
        yield name, arrays

    for warmup in ({}, {"warmup_steps": 3, "warmup_begin_lr": 0.1}, {"warmup_steps": 3, "warmup_mode": "constant"}):
        for schedule in (
            schedules.FactorScheduler(2, 0.5, 0.1, base_lr=1, **warmup),
            schedules.MultiFactorScheduler([2, 7], 0.5, base_lr=1, **warmup),
            schedules.PolyScheduler(9, base_lr=1, pwr=3, final_lr=0.1, **warmup),
            schedules.CosineScheduler(9, base_lr=1, final_lr=0.1, **warmup),
        ):
            yield f"{type(schedule).__name__} {warmup}", [float(schedule(step)) for step in range(12)]

    init = mx.init
    for each in (init.Zero(), init.Constant(2.5), init.Xavier(), init.MSRAPrelu(), init.Orthogonal(), init.LSTMBias()):
        yield f"{type(each).__name__} text", each.dumps()
    for each, shape in ((init.Bilinear(), (2, 1, 4, 4)), (init.Bilinear(), (1, 1, 3, 5)), (init.LSTMBias(2), (8,))):
        for name in ("a_weight", "a_bias", "a_gamma", "a_beta"):
            array = nd.full(shape, 9)
            each(init.InitDesc(name), array)
            yield f"{each.dumps()} {shape} {name}", array

    store, out = mx.kv.create("local"), [nd.zeros(2), nd.zeros(2)]
    store.init(["a", "b"], [nd.ones(2), nd.ones(2) * 2])
    store.push("a", [nd.ones(2, mx.cpu(i)) * 3 for i in range(2)])
    store.pull(["a", "b"], out=out)
    yield "kvstore", [out, store.type, store.rank, store.num_workers]
    store.set_optimizer(mx.optimizer.SGD(learning_rate=0.1, momentum=0.5))
    for _ in range(2):
        store.pushpull("b", [nd.ones(2), nd.ones(2)], out=out)
    yield "kvstore with an optimizer", out
