import string

import pytest
import spacy
from spacy.util import fix_random_seed


@pytest.fixture(scope="session")
def make_bert(sample, tmp_path_factory):
    """A random BERT with the gaps of the real vocabulary: no capitals and no curly quotes."""
    pytest.importorskip("spacy_transformers")
    from transformers import BertConfig, BertModel, BertTokenizer

    chars = {char for record in sample["train"] for char in record.text if char.isalpha()}
    chars = {char for char in chars if not char.isupper()}
    chars |= set(string.ascii_lowercase + string.digits + '"，。、')
    pieces = ["[PAD]", "[unused1]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "2015", *sorted(chars)]

    def make_bert(depth):
        folder = tmp_path_factory.mktemp("bert")
        (folder / "vocab.txt").write_text("\n".join(pieces), "utf-8")
        BertTokenizer.from_pretrained(folder, do_lower_case=False).save_pretrained(folder)
        fix_random_seed(0)
        sizes = {"hidden_size": 32, "intermediate_size": 32, "max_position_embeddings": 64}
        config = BertConfig(
            vocab_size=len(pieces), num_hidden_layers=depth, num_attention_heads=2, **sizes
        )
        BertModel(config).save_pretrained(folder)
        return folder

    return make_bert


@pytest.fixture(scope="session")
def tiny_bert(make_bert):
    return make_bert(depth=1)


@pytest.fixture
def build(repo, tiny_bert):
    def build(name="bert_crf", overrides=None):
        fix_random_seed(0)
        settings = {"paths.bert": str(tiny_bert), **(overrides or {})}
        config = spacy.util.load_config(repo / "configs" / f"{name}.cfg", overrides=settings)
        return spacy.util.load_model_from_config(config, auto_fill=True)

    return build
