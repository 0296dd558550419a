import zlib

import numpy as np

RUN = """alexnet densenet121 inceptionv3 mobilenet0.25 mobilenetv2_0.75 resnet18_v1 resnet18_v2 resnet50_v1 resnet50_v2
squeezenet1.0 squeezenet1.1"""
NAMED = """densenet161 densenet169 densenet201 mobilenet0.5 mobilenet0.75 mobilenet1.0 mobilenetv2_0.25 mobilenetv2_0.5
mobilenetv2_1.0 resnet34_v1 resnet34_v2 resnet101_v1 resnet101_v2 resnet152_v1 resnet152_v2 vgg11 vgg11_bn vgg13
vgg13_bn vgg16 vgg16_bn vgg19 vgg19_bn"""


def cases(mx):
    class ByName(mx.init.Initializer):
        def _init_weight(self, name, arr):
            values = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(arr.shape, "float32")
            arr[:] = values * (1.3 / np.prod(arr.shape[1:])) ** 0.5

    for name in RUN.split() + NAMED.split():
        with mx.name.NameManager():
            net = mx.gluon.model_zoo.vision.get_model(name, classes=7)
        shape = (1, 3, 299, 299) if name == "inceptionv3" else (1, 3, 224, 224)
        image = mx.nd.array(np.random.default_rng(0).standard_normal(shape))
        if name in RUN.split():
            net.initialize(ByName())
            net.hybridize()
            output = net(image)
            yield f"{name} output", output / output.abs().max()
        else:
            net.infer_shape(image)
        parameters = net._collect_params_with_prefix()
        yield name, sorted([key, p.name, p.shape, p.grad_req] for key, p in parameters.items())
