import pickle
from dataclasses import replace

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rotorwave
from rotorwave import InputError
from rotorwave.models import model_file as rwm
from rotorwave.models.network_predictor import OnnxNetwork


@given(data=st.data())
def test_any_flipped_bit_or_cut_is_noticed(model_file, data):
    content = bytearray(model_file.read_bytes())
    position = data.draw(st.integers(0, 1000) | st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        content[position] ^= 1 << data.draw(st.integers(0, 7))
    else:
        del content[position:]
    (damaged := model_file.with_name("damaged.rwm")).write_bytes(content)
    with pytest.raises(InputError, match=r"damaged\.rwm: is damaged"):
        rotorwave.load_model(damaged)


def test_a_pickle_is_not_run(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (path := tmp_path / "a.rwm").write_bytes(pickle.dumps(Marker()))
    with pytest.raises(InputError, match="not a rotorwave model"):
        rotorwave.load_model(path)
    assert not (tmp_path / "ran").exists()


def test_a_later_format_asks_for_an_upgrade(model_file, tmp_path, monkeypatch):
    model = rotorwave.load_model(model_file)
    with monkeypatch.context() as patch:
        patch.setattr("rotorwave.models.archive.FORMAT_VERSION", rwm.FORMAT_VERSION + 1)
        model.save(tmp_path / "a.rwm")
    with pytest.raises(InputError, match="Upgrade"):
        rotorwave.load_model(tmp_path / "a.rwm")


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "a.rwm").open("wb") as sparse:
        sparse.truncate(rwm.MAX_MODEL_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        rotorwave.load_model(path)


def test_the_file_holds_no_path(model_file, dataset):
    assert str(dataset.parent).encode() not in model_file.read_bytes()
    assert rotorwave.load_model(model_file).provenance.dataset == dataset.name


def test_a_network_cannot_read_files_as_its_weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.ones(64, np.float32).tofile("secret.bin")
    weights = onnx.TensorProto(name="w", data_type=1, dims=[64], data_location=1)
    weights.external_data.add(key="location", value="secret.bin")
    inputs, outputs = ([onnx.helper.make_tensor_value_info(x, 1, [64])] for x in "xy")
    nodes = [onnx.helper.make_node("Add", ["x", "w"], ["y"])]
    graph = onnx.helper.make_graph(nodes, "reads a file", inputs, outputs, [weights])
    opsets = [onnx.helper.make_opsetid("", 17)]
    content = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()
    network = object.__new__(OnnxNetwork)
    object.__setattr__(network, "graph", np.frombuffer(content, np.uint8))
    with pytest.raises(Exception, match="External data"):
        _ = network._session


def test_other_features_than_it_was_trained_on_are_refused(model_file, monkeypatch):
    method = type(rotorwave.load_model(model_file).method)
    monkeypatch.setattr(method, "features_revision", method.features_revision + 1)
    with pytest.raises(InputError, match="revision 1 of its features"):
        rotorwave.load_model(model_file)


def test_the_fingerprint_follows_the_weights(trained, tmp_path):
    model = trained("psd-lda")
    model.save(tmp_path / "a.rwm")
    assert rotorwave.load_model(tmp_path / "a.rwm").fingerprint == model.fingerprint
    retrained = replace(model, predictor=replace(model.predictor, bias=model.predictor.bias + 1))
    assert retrained.to_json() == model.to_json()
    assert retrained.fingerprint != model.fingerprint
