"""The names that MXNet's examples, the d2l book, insightface, GluonTS and GluonCV use."""

import re
from operator import attrgetter

import pytest

import engine as mx

PRESENT = """
mx: Context cpu cpu_pinned current_context gpu MXNetError __version__
autograd: record is_training predict_mode pause train_mode backward is_recording
callback: do_checkpoint Speedometer
context: num_gpus
engine: bulk set_bulk_size
gluon: Block HybridBlock Parameter ParameterDict Trainer SymbolBlock tensor_types
gluon.data: ArrayDataset BatchSampler DataLoader Dataset RandomSampler RecordFileDataset SequentialSampler SimpleDataset
gluon.data.vision: ImageRecordDataset MNIST CIFAR10 FashionMNIST ImageFolderDataset
gluon.loss: SoftmaxCrossEntropyLoss L1Loss L2Loss Loss SigmoidBCELoss SigmoidBinaryCrossEntropyLoss SoftmaxCELoss
    _apply_weighting _reshape_like HuberLoss
gluon.nn: Dense Sequential Activation AvgPool2D BatchNorm Conv1D Conv2D Conv2DTranspose Dropout Embedding Flatten
    GlobalAvgPool2D GlobalMaxPool1D GlobalMaxPool2D HybridSequential LayerNorm LeakyReLU MaxPool1D MaxPool2D ELU
    HybridLambda Swish AvgPool3D Conv3D GlobalAvgPool3D GroupNorm MaxPool3D PReLU ReflectionPad2D
image: imdecode resize_short fixed_crop imread imresize random_crop ColorJitterAug
image.image: _get_interp_method
init: Normal One Uniform Xavier Zero Constant Initializer MSRAPrelu Orthogonal
io: DataBatch DataDesc DataIter NDArrayIter ImageRecordIter ResizeIter MXDataIter PrefetchingIter
kv: create
tools: im2rec
lr_scheduler: MultiFactorScheduler CosineScheduler PolyScheduler LRScheduler
metric: Accuracy create NegativeLogLikelihood RMSE Loss CompositeEvalMetric EvalMetric TopKAccuracy
mod: Module
model: load_checkpoint save_checkpoint BatchEndParam
nd: array Custom empty flip load NDArray ones save slice_axis stack transpose waitall zeros divide exp nansum sum abs
    Activation add_n arange argmax batch_dot BlockGrad broadcast_add broadcast_div broadcast_greater
    broadcast_greater_equal broadcast_lesser broadcast_lesser_equal broadcast_like broadcast_logical_and
    broadcast_logical_or broadcast_maximum broadcast_minimum broadcast_minus broadcast_mul broadcast_sub broadcast_to
    cast clip concat Concat cos cumsum diag dot Dropout elemwise_sub erf erfinv expand_dims expm1 eye full
    FullyConnected gamma gammaln gather_nd greater L2Normalization LeakyReLU lesser lesser_equal linalg_gemm2
    linalg_potrf linalg_sumlogdiag linalg_syrk linalg_trmm linalg_trsm log log1p log_softmax max max_axis maximum mean
    min minimum moveaxis norm one_hot ones_like pick power prod reciprocal relu repeat reshape reshape_like sample_gamma
    sample_multinomial sample_normal sample_uniform scatter_nd SequenceMask sigmoid sign sin softmax split split_v2 sqrt
    square squeeze stop_gradient swapaxes take tanh tile uniform where zeros_like amp_multicast arccos argmax_channel
    argsort BatchNorm broadcast_axes broadcast_axis broadcast_equal broadcast_mod Convolution ElementWiseSum
    elemwise_add elemwise_mul equal Flatten flatten floor linspace log2 pad Pooling random_normal reverse ROIPooling
    sgd_mom_update shape_array slice slice_like smooth_l1 SoftmaxActivation SoftmaxOutput sum_axis topk UpSampling
np: array empty_like ndarray abs arange arccos argmax concatenate cos cosh cumsum dot einsum empty exp expand_dims eye
    float32 float64 floor full genfromtxt int32 int64 linspace log log2 max maximum mean meshgrid min minimum nonzero
    ones ones_like pi power repeat reshape set_printoptions sign sin sinh sort split sqrt square squeeze stack sum tanh
    tile unique zeros zeros_like
npx: reset_np set_np waitall batch_dot batch_flatten convolution cpu gpu load multibox_prior num_gpus one_hot pooling
    relu roi_pooling save sequence_mask sigmoid smooth_l1 softmax topk
operator: CustomOp CustomOpProp register
optimizer: create Optimizer SGD AdaDelta AdaGrad Adam RMSProp Nadam
random: seed normal uniform
recordio: IRHeader MXIndexedRecordIO MXRecordIO pack unpack pack_img unpack_img
sym: Activation Convolution Flatten FullyConnected load Pooling SoftmaxOutput Symbol Variable BatchNorm broadcast_mul
    Cast clip Concat Custom Dropout elemwise_add Embedding Group identity LeakyReLU load_json LogisticRegressionOutput
    Reshape RNN softmax add_n arccos BlockGrad broadcast_div broadcast_minus concat cos Crop Deconvolution
    ElementWiseSum elemwise_mul exp expand_dims flip GroupNorm L2Normalization log MakeLoss max mean one_hot pick
    reshape slice_axis slice_like smooth_l1 SoftmaxActivation SpatialTransformer sqrt sum tile UpSampling var
gluon.contrib.data: IntervalSampler
gluon.data.vision.transforms: CenterCrop Compose Normalize RandomBrightness RandomColorJitter RandomFlipLeftRight
    RandomFlipTopBottom RandomHue RandomLighting RandomResizedCrop Resize ToTensor
gluon.model_zoo.vision: resnet18_v2 resnet34_v2 vgg19
gluon.rnn: GRU GRUCell LSTM LSTMCell RNN BidirectionalCell HybridSequentialRNNCell ModifierCell RecurrentCell
    ResidualCell SequentialRNNCell ZoneoutCell
gluon.utils: clip_global_norm split_and_load
np.linalg: det norm
np.random: multinomial normal rand randint randn uniform
profiler: set_config set_state
gluon.block: _flatten
gluon.contrib.rnn: VariationalDropoutCell
nd.contrib: arange_like foreach isnan AdaptiveAvgPooling2D BilinearResize2D bipartite_matching box_decode box_encode
    box_iou box_nms ROIAlign
nd.linalg: gemm2 potrf sumlogdiag syevd
nd.random: gamma multinomial poisson uniform uniform_like normal
test_utils: almost_equal get_mnist_iterator
base: numeric_types string_types
contrib.symbol: DeformableConvolution ModulatedDeformableConvolution
executor_manager: _split_input_slice
gluon.contrib.cnn: ModulatedDeformableConvolution
gluon.contrib.data.text: WikiText2
gluon.contrib.nn: HybridConcurrent Identity PixelShuffle2D SyncBatchNorm
gluon.data.dataloader: _MultiWorkerIter default_batchify_fn default_mp_batchify_fn
gluon.data.sampler: Sampler
mod.base_module: BaseModule
mon: Monitor
nd.image: normalize to_tensor
sym.contrib: SyncBatchNorm box_encode
util: is_np_array
viz: plot_network
"""
LACKING = """
contrib.amp contrib.onnx gluon.contrib.estimator gluon.data.dataloader.DataLoaderV1 gluon.nn.Absent image.ImageDetIter
io.LibSVMIter kv.KVStoreServer metric.Absent mod.PythonModule optimizer.Absent rnn.ConvLSTMCell
"""


def test_names_in_real_use_exist():
    groups = re.findall(r"^([\w.]+): (.*(?:\n .*)*)", PRESENT, re.MULTILINE)
    paths = [f"{module}.{name}".removeprefix("mx.") for module, names in groups for name in names.split()]
    assert len(paths) > 500 and None not in attrgetter(*paths)(mx)


def test_names_are_also_in_the_files_where_mxnet_has_them():
    assert mx.gluon.nn.basic_layers.BatchNorm is mx.gluon.nn.BatchNorm
    assert mx.gluon.nn.conv_layers.MaxPool2D is mx.gluon.nn.MaxPool2D
    assert mx.gluon.rnn.rnn_cell.ModifierCell is mx.gluon.rnn.ModifierCell


@pytest.mark.parametrize("path", LACKING.split())
def test_a_name_that_is_lacking_says_so(path):
    with pytest.raises(AttributeError, match="engine does not provide it"):
        attrgetter(path)(mx)
