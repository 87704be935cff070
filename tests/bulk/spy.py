"""A component that notes each process that loads it, and kills the first that tags KILL."""

import os
import signal
from pathlib import Path

from spacy.language import Language


@Language.factory("spy")
def make_spy(nlp, name):
    folder = Path(os.environ["SPY_FOLDER"])
    with (folder / "loads").open("a") as loads:
        print(os.getpid(), file=loads)
    print("A component may print.")

    def spy(doc):
        if doc.text == "KILL" and not (folder / "killed").exists():
            (folder / "killed").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return doc

    return spy
