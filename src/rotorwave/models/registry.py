"""Models by name."""

from rotorwave.core.errors import InputError
from rotorwave.models.baselines import Cnn1d, Cnn2d, Dnn, Lstm, Mlp, RandomForest, Transformer
from rotorwave.models.fusion_cnn import FusionCnn, Vgg11
from rotorwave.models.md_net import MdNet
from rotorwave.models.method import Method
from rotorwave.models.psd_lda import PsdLda
from rotorwave.models.psd_xgboost import PsdXgboost
from rotorwave.models.signature import Signature
from rotorwave.models.spectrogram_cnn import SpectrogramCnn

_ALL: list[type[Method]] = [
    *(Signature, PsdLda, PsdXgboost, SpectrogramCnn, MdNet, FusionCnn),
    *(Mlp, Dnn, Cnn1d, Cnn2d, Lstm, Transformer, RandomForest, Vgg11),
]
METHODS = {method.name: method for method in _ALL}
DEFAULT_MODEL = Signature.name


def find_method(name: str) -> type[Method]:
    try:
        return METHODS[name.strip().lower().replace("_", "-")]
    except KeyError:
        raise InputError(f"There is no model {name!r}. Use one of: {', '.join(METHODS)}.") from None
