"""Remove or replace one part of the `scratch` model at a time, and print test F1 on Weibo.

python benchmarks/ablations.py
"""

from accuracy import MODEL, get_metrics

ABLATIONS = {
    "scratch": "",
    "no_lexicon": f"{MODEL}.features.words=null {MODEL}.features.profiles=null",
    "no_bigrams": f"{MODEL}.features.bigrams=null",
    "mean_pooling": f"{MODEL}.features.words.pooling=mean",
    "softmax": f"{MODEL}.head.@architectures=spacy-cn-lattice.SoftmaxHead.v1",
}

if __name__ == "__main__":
    for name, overrides in ABLATIONS.items():
        print(f"{name}: F1 {100 * get_metrics('weibo', name, overrides=overrides)['ents_f']:.2f}")
