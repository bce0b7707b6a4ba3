import onnx
import pytest

from rotorwatch.detectors.cascade.network import classifier_for
from rotorwatch.detectors.model import CARD_KEY, find_model, load_model
from rotorwatch.errors import FileError


def with_card(content, card):
    tail = onnx.ModelProto()
    tail.metadata_props.add(key=CARD_KEY, value=card)
    return content + tail.SerializeToString()


def recarded(graph, card, **changes):
    return with_card(graph, card.model_copy(update=changes).model_dump_json())


def of_the_ensemble():
    model = find_model("ensemble")
    return recarded(model.path.read_bytes()[: model.card.graph_bytes], model.card, method="cascade")


def flipped(graph, card):
    weights = max(onnx.load_from_string(graph).graph.initializer, key=lambda t: len(t.raw_data))
    damaged = bytearray(graph)
    damaged[graph.index(weights.raw_data) + 100] ^= 1
    return recarded(bytes(damaged), card)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda graph, card: b"", "not an ONNX model"),
        (lambda graph, card: b"time_s,ax_ms2\n0,1\n", "not an ONNX model"),
        (lambda graph, card: graph[:5000], "cut short"),
        (flipped, "does not match its card's digest"),
        (lambda graph, card: graph, "no Rotorwatch model card"),
        (lambda graph, card: with_card(graph, "{"), "damaged card"),
        (lambda graph, card: with_card(graph, '{"version": 2}'), "upgrade Rotorwatch"),
        (lambda graph, card: recarded(graph, card, method="ensemble"), "not for cascade"),
        (lambda graph, card: recarded(graph, card, inputs={"windows": ()}), "damaged card"),
        (lambda graph, card: of_the_ensemble(), "wrong shape"),
    ],
)
def test_a_bad_model_file_gets_a_clear_error(tmp_path, spoil, cause):
    shipped, path = find_model("cascade"), tmp_path / "mine.onnx"
    path.write_bytes(spoil(shipped.path.read_bytes()[: shipped.card.graph_bytes], shipped.card))
    with pytest.raises(FileError, match=rf"mine\.onnx: .*{cause}"):
        classifier_for(load_model(path))


def test_a_missing_model_or_a_folder_is_named(tmp_path):
    with pytest.raises(FileError, match=r"none\.onnx"):
        load_model(tmp_path / "none.onnx")
    with pytest.raises(FileError, match="folder"):
        load_model(tmp_path)


def test_the_users_model_replaces_the_shipped_one_and_is_loaded_once(tmp_path):
    paths = [tmp_path / "a.onnx", tmp_path / "b.onnx"]
    for path in paths:
        path.write_bytes(find_model("cascade").path.read_bytes())
    assert find_model("cascade", paths[:1]).path == paths[0]
    assert find_model("cascade", paths[:1]) is load_model(paths[0])
    with pytest.raises(FileError, match="second cascade model"):
        find_model("cascade", paths)
