"""What a release promises. These lists only grow, and a stored pipeline is never made again."""

import importlib
import inspect
import re
from importlib.metadata import entry_points
from pathlib import Path

import pytest
import spacy
import srsly
import stored
import typer

from spacy_cn_lattice.cli import app
from spacy_cn_lattice.pipeline.storage import FORMAT_VERSION

STORED = Path(__file__).parent / "data" / "pipelines"

# Each function's first parameters, in order.
FUNCTIONS = {
    "spacy_cn_lattice:load": "config",
    "spacy_cn_lattice:make_example": "nlp text entities unknown",
    "spacy_cn_lattice.corpus:read_corpus": (
        "path format encoding join strict exclude keys ends offsets tags"
    ),
    "spacy_cn_lattice.corpus:write_corpus": "records path",
    "spacy_cn_lattice.evaluation:evaluate": "nlp records",
    "spacy_cn_lattice.lexicon.wordlists:read_word_list": "path encoding",
    "spacy_cn_lattice.mining.entity_vectors:add_name_vectors": "nlp names texts descriptions",
    "spacy_cn_lattice.mining.entity_vectors:nearest_names": "nlp name n",
}
METHODS = {
    "add_label": "label",
    "add_words": "words label vectors kb_ids",
    "calibrate": "examples",
    "initialize": "get_examples nlp labels lexicon vectors char_vectors segmenter pretrained",
    "match_words": "text",
    "predict": "docs",
    "remove_label": "label",
    "remove_words": "words",
    "set_annotations": "docs scores",
    "update": "examples drop sgd losses",
}
REGISTERED = {
    "architectures": {
        "BigramEmbed.v1": "width min_count n_spare_rows id_dropout",
        "CRFHead.v1": "",
        "NestedCRFHead.v1": "outer_layers inner_layers min_probability",
        "CharEmbed.v1": "width min_count n_spare_rows id_dropout keep_case",
        "CharProfile.v1": "",
        "DilatedCNN.v1": "width dilations context_after",
        "LabelHints.v1": "width",
        "SoftLexicon.v1": "width pooling min_count n_spare_rows id_dropout word_dropout",
        "SoftLexiconTok2Vec.v1": "width dilations n_rows lexicon vectors",
        "SoftLexiconTok2Vec.v2": "pretrained width char_width bigram_width word_width dilations "
        "context_after n_rows lexicon vectors",
        "PretrainedTagger.v1": "features encoder head encoder_rate table_rate",
        "SoftmaxHead.v1": "",
        "Tagger.v1": "features encoder head",
        "BiLSTM.v1": "width input_width depth",
        "Chain.v1": "first second",
        "ExSoftword.v1": "",
        "FeatureCRF.v1": "l1 l2 n_iterations",
        "HMM.v1": "smoothing",
        "LSTM.v1": "width input_width depth",
        "LatticeLSTM.v1": "width input_width word_width min_count id_dropout word_dropout",
        "PretrainedChars.v1": "",
        "SentenceAutoencoder.v1": "width layers n_steps",
        "Softword.v1": "width",
        "StackLSTMHead.v1": "width",
        "Transformer.v1": "width depth n_heads max_distance",
        "WordAgreementHead.v1": "",
        "CharTransformer.v1": "name learn_rate_scale window bfloat16 frozen",
        "NoEncoder.v1": "width",
        "TransformerChars.v1": "upstream",
        "WordCharLSTM.v1": "char_width word_width input_width min_count id_dropout",
    },
    "batchers": {"ScaledBatcher.v1": "size exponent min_size"},
    "misc": {
        "Augmenter.v1": "adversarial_noise join_rate hint_rate wrong_hint_rate invented_name_rate"
    },
    "schedules": {"WarmupDecay.v1": "rate warmup_steps total_steps steady_rate"},
    "tokenizers": {"CharTokenizer.v1": ""},
}
SETTINGS = {
    "boundaries": "tokens",
    "overwrite": False,
    "spans_key": None,
    "candidates_key": None,
    "threshold": 0.0,
    "int8": None,
}
COMMANDS = {
    "add-words": "-o --output --encoding --words-encoding",
    "annotate": "--words --complete --encoding --words-encoding",
    "assemble": "-o --output --method --threshold",
    "compare": "--html --chart",
    "convert": "--format --encoding --join --to --strict --keys --ends --offsets --tags",
    "evaluate": "--train --html --json --format --encoding --keys --ends --offsets --tags",
    "expand": "--seeds --top --min-confidence --details --templates --vectors -o --output "
    "--encoding",
    "init": "",
    "stats": "--html --format --encoding --keys --ends --offsets --tags",
    "suggest": "-o --output --top --exclude --to --format --text-field --encoding",
    "tag": "-o --output --words --n-process --ray --format --text-field --encoding "
    "--words-encoding --strict --force -q --quiet --to",
    # A project.yml that `init` wrote calls these for as long as its owner keeps it.
    "project check": "--corpus --config --run --package --version --seed --vectors --overrides "
    "--join --gpu-id --seeds --raw --pretrained --base --drop --rehearse",
    "project convert": "--corpus --join --encoding --format --keys --ends --offsets --tags",
    "project train": "--corpus --run --config --seed --vectors --overrides --gpu-id --teacher "
    "--pretrained --base --drop --rehearse",
    "project cross-validate": "--corpus --run --config --folds --seed --vectors --overrides "
    "--gpu-id --pretrained --base --drop --rehearse",
    "project pretrain": "--run --config --raw --bert --pretrained --seed",
    "project check-teacher": "--corpus --run --teacher --raw",
    "project expand": "--corpus --seeds --raw --min-confidence --join --encoding --format --keys "
    "--ends --offsets --tags",
    "project annotate": "--corpus --raw",
    "project label": "--corpus --teacher --raw",
    "project evaluate": "--corpus --run --package",
    "project evaluate-weak": "--corpus --run --package",
    "project package": "--corpus --run --package --version",
}
VARIABLES = "corpus config run package version seed vectors overrides join gpu_id teacher raw seeds"
VARIABLES += " min_confidence pretrained bert encoding format keys ends offsets tags"
VARIABLES += " base drop rehearse folds"


def assert_parameters(function, names):
    assert list(inspect.signature(function).parameters)[: len(names.split())] == names.split()


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_pipeline_predicts_what_it_did(version):
    nlp = spacy.load(STORED / f"format_{version}")
    for row in srsly.read_jsonl(STORED / f"format_{version}.jsonl"):
        found = [[e.start_char, e.end_char, e.label_, e._.score] for e in nlp(row["text"]).ents]
        assert found == [[*ent[:3], pytest.approx(ent[3], abs=1e-3)] for ent in row["ents"]]
        words = nlp.get_pipe("cn_lattice_ner").match_words(row["text"])
        assert [word for _, _, word in words] == row["words"]


@pytest.mark.parametrize("path", stored.WITHOUT_BERT, ids=stored.get_id)
def test_a_releases_pipeline_predicts_what_it_did(path, tmp_path):
    stored.check_predictions(path, tmp_path)


@pytest.mark.parametrize("path", stored.WITHOUT_BERT, ids=stored.get_id)
@pytest.mark.slow
def test_a_releases_pipeline_goes_on_training(path):
    stored.check_training(path)


def test_every_architecture_and_factory_is_in_a_stored_pipeline():
    configs = "\n".join(path.read_text("utf-8") for path in STORED.rglob("config.cfg"))
    used = set(re.findall(r'^(?:@architectures|factory) = "(.*)"$', configs, re.MULTILINE))
    groups = [entry_points(group=group) for group in ("spacy_architectures", "spacy_factories")]
    ours = {e.name for group in groups for e in group if e.module.startswith("spacy_cn_lattice.")}
    assert {"cn_lattice_ner", "spacy-cn-lattice.Tagger.v1"} <= ours <= used


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(name):
    module, function = name.split(":")
    assert_parameters(getattr(importlib.import_module(module), function), FUNCTIONS[name])


def test_the_components_methods_and_settings():
    ner = spacy.blank("zh").add_pipe("cn_lattice_ner")
    for name, parameters in METHODS.items():
        assert_parameters(getattr(ner, name), parameters)
    assert {name: getattr(ner, name) for name in SETTINGS} == SETTINGS


@pytest.mark.parametrize("registry", REGISTERED)
def test_registered_names(registry):
    library = "thinc" if registry == "schedules" else "spacy"
    ours = {
        entry.name.removeprefix("spacy-cn-lattice."): entry.load()
        for entry in entry_points(group=f"{library}_{registry}")
        if entry.name.startswith("spacy-cn-lattice.")
    }
    assert ours.keys() == REGISTERED[registry].keys()
    for name, parameters in REGISTERED[registry].items():
        assert spacy.registry.get(registry, f"spacy-cn-lattice.{name}") is ours[name]
        assert_parameters(ours[name], parameters)


@pytest.mark.parametrize("name", COMMANDS)
def test_commands_and_flags(name):
    command = typer.main.get_command(app)
    for part in name.split():
        command = command.commands[part]
    flags = {flag for parameter in command.params for flag in parameter.opts if flag[0] == "-"}
    assert flags == set(COMMANDS[name].split())


def test_project_variables(repo):
    assert list(srsly.read_yaml(repo / "project.yml")["vars"]) == VARIABLES.split()
