"""What the first release documented is still there. Programs depend on it, so only add to this."""

import inspect
import json
from operator import attrgetter
from typing import get_args

import numpy as np
import pytest
import typer

import samehand
from samehand.cli import app
from samehand.cli.output import plain
from samehand.report import write_report

COLUMNS = "--file-column --writer-column"
WRITERS = f"--labels --writer-pattern --writers-from-folders {COLUMNS}"
READING = f"{WRITERS} --no-layout --jobs"
ASKING = f"{READING} --model --no-adapt --json --csv --report"
OPTIONS = {
    "demo": "-o --output",
    "identify": f"--known --reference --top --unlabelled {ASKING}",
    "search": f"--in --top {ASKING}",
    "compare": f"--pairs --reference --pool {ASKING}",
    "cluster": f"--hands --in-order --right-to-left {ASKING}",
    "audit": ASKING,
    "inspect": f"-o --pictures --json --csv --report {COLUMNS} --no-layout --jobs",
    "index": f"--scheduler --json --model {READING}",
    "serve": "--port --host",
    "features": f"-o --output --scheduler --model {READING}",
    "train": "-o --output --method --from-scratch --radius --components --generations --seed"
    f" --json {READING}",
    "evaluate": f"--queries --metric --write-matrix --write-truth {ASKING}",
    "experiment": f"-o --output --train --model --step --no-adapt --seed --json {READING}",
    "collection info": "--json",
    "collection label": f"--writer --clear --confirm --overwrite --undo --csv {WRITERS}",
    "collection remove": "--missing",
    "collection check": "--repair --json",
}

# Parameters that may be given by position, then a star, then those given by name.
SHARED = "labels writer_pattern writers_from_folders file_column writer_column layout jobs"
PARAMETERS = {
    "identify": f"pages known * reference top unlabelled adapt model {SHARED}",
    "search": f"pages within * top adapt model {SHARED}",
    "compare": f"a b * pairs reference pool model {SHARED}",
    "cluster": f"pages * hands in_order right_to_left adapt model {SHARED}",
    "audit": f"pages * adapt model {SHARED}",
    "inspect": "pages * layout jobs",
    "features": f"pages * scheduler model {SHARED}",
    "train": f"pages * method from_scratch radius components generations seed {SHARED}",
    "evaluate": f"pages * queries metric adapt write_matrix write_truth model {SHARED}",
    "experiment": f"name pages * train models step adapt seed {SHARED}",
    "index": f"collection pages * scheduler model {SHARED}",
    "lbp": "image radius * samples function background",
    "olbp_features": "ink radius *",
    "Transformer": "model * layout jobs",
    "Model.load": "model *",
    "Model.save": "self path *",
    "Collection": "path * create model",
    "Collection.info": "self *",
    "Collection.writers": "self *",
    "Collection.browse": "self * writer unlabelled name offset limit",
    "Collection.entry": "self page *",
    "Collection.thumbnail": "self page *",
    "Collection.online": "self page *",
    "Collection.subset": "self pages *",
    "Collection.label": "self pages writer *",
    "Collection.confirm": "self pages *",
    "Collection.undo": "self *",
    "Collection.import_labels": "self * labels writer_pattern overwrite",
    "Collection.export_labels": "self *",
    "Collection.upload": "self files writer *",
    "Collection.remove": "self pages * missing",
    "Collection.check": "self * repair",
}


@pytest.mark.parametrize("name", OPTIONS)
def test_commands_keep_their_options(name):
    command = typer.main.get_command(app)
    for word in name.split():
        command = command.commands[word]
    assert set(OPTIONS[name].split()) <= {
        option for p in command.params for option in p.opts + p.secondary_opts
    }


@pytest.mark.parametrize("name", PARAMETERS)
def test_the_library_keeps_its_parameters(name):
    signature = inspect.signature(attrgetter(name)(samehand))
    by_position, by_name = (part.split() for part in PARAMETERS[name].split("*"))
    assert list(signature.parameters)[: len(by_position)] == by_position
    signature.bind(*by_position, **dict.fromkeys(by_name))
    if "options" in signature.parameters:
        (options,) = get_args(signature.parameters["options"].annotation)
        assert set(by_name) <= {*signature.parameters, *options.__annotations__}


def assert_keys(value, keys):
    assert set(keys.split()) <= json.loads(json.dumps(plain(value))).keys()


def assert_attributes(value, names):
    assert [name for name in names.split() if not hasattr(value, name)] == []


def test_results_keep_their_keys(known, samples):
    query = known.take(np.array([0]))
    (answer,) = samehand.identify(query, known)
    assert_keys(answer, "query outcome writer reason candidates population little_writing")
    assert_keys(answer.candidates[0], "writer distance log10_lr bound")
    (ranking,) = samehand.search(query, known)
    assert_keys(ranking, "query matches little_writing")
    assert_keys(ranking.matches[0], "page writer distance")
    (pair,) = samehand.compare(query, known.take(np.array([1])))
    assert_keys(pair, "a b distance log10_lr verdict population reason bound little_writing")
    assert_keys(samehand.cluster(query)[0], "page region hand strength little_writing")
    mislabelled = {page: page.writer for page in known.pages} | {known.pages[0]: "hand03"}
    finding = samehand.audit(known, labels=mislabelled)[0]
    assert_keys(finding, "page finding suggested writer other strength explanation")
    (seen,) = samehand.inspect(samples / "hand01_page1.png")
    assert_keys(seen, "page width height size stroke skew letters little_writing kept layout")
    figures = samehand.evaluate(known)
    assert_keys(figures, "top1 map soft hard cllr equal_error_rate")
    assert_keys(figures, "misleading_same misleading_different different_over_10")
    assert_attributes(figures.run, "model adapted notes skipped")
    assert_attributes(pair.a, "name writer region")


def test_models_and_collections_keep_their_keys(samples, tmp_path):
    pages = [samples / f"hand0{hand}_page{page}.png" for hand in (1, 2) for page in (1, 2)]
    trained = samehand.train(pages, method="olbp", generations=0)
    assert_keys(trained, "pages writers held_out_map shipped_map calibrated")
    assert_attributes(trained, "model save")
    assert_attributes(trained.model, "save method names fingerprint")
    assert_attributes(samehand.features(pages[0]), "pages vectors names save corpus")
    assert_keys(samehand.index(tmp_path / "kept", pages[0]), "pages read moved failed")
    collection = samehand.Collection(tmp_path / "kept")
    assert_keys(collection.info(), "pages")
    assert_attributes(collection, "__len__ model")
    assert_attributes(collection.browse(), "entries total")
    assert_attributes(collection.browse().entries[0], "id page")


def test_the_other_public_names_remain():
    assert len(samehand.FEATURE_NAMES) == 327
    assert issubclass(samehand.SamehandError, Exception)
    assert list(inspect.signature(write_report).parameters) == ["result", "path"]
