"""The deployment page's FastAPI example, under uvicorn. test_docs.py runs its pandas example."""

import runpy
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import spacy_cn_lattice

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("service")]
N_CLIENTS, N_UPDATES = 8, 20
CITIES = ["北京", "上海", "广州", "深圳"]
TOWNS = [f"{a}{b}口" for a in "青砺沄舟远" for b in "禾川帆梨"]
TEXT = f"他去过{'、'.join(CITIES)}，也去过{'、'.join(TOWNS)}。"


@pytest.fixture(scope="module")
def client(repo):
    script = SimpleNamespace(**runpy.run_path(str(repo / "tests" / "serving.py")))
    with script.serve() as port:
        yield SimpleNamespace(connect=lambda: script.connect(port), post=script.post)


def post(client, path, body, *token):
    with client.connect() as connection:
        return client.post(connection, path, body, *token)


def test_each_answer_is_that_of_one_whole_dictionary(client):
    # Each update adds a word, and changes the ids of all the cities.
    updates = [{word: f"{word}{i}" for word in [*CITIES, TOWNS[i]]} for i in range(N_UPDATES)]
    ner, states = spacy_cn_lattice.load().get_pipe("cn_lattice_ner"), []
    for ids in [{}, *updates]:
        ner.add_words(list(ids), label="LOC", kb_ids=list(ids.values()))
        states.append([mention._asdict() for mention in next(ner.find_mentions([TEXT]))])
    assert [m["kb_id"] for m in states[1][:4]] == ["北京0", "上海0", "广州0", "深圳0"]
    answers, answered, stop = [], threading.Semaphore(0), threading.Event()
    n_sent = n_done = 0

    def ask():
        with client.connect() as connection:
            while not stop.is_set():
                earliest = n_done
                answer = client.post(connection, "/mentions", {"text": TEXT})
                answers.append((earliest, answer, n_sent))
                answered.release()

    def wait_for_a_fresh_answer():
        while not any(earliest == n_done for earliest, *_ in answers[-N_CLIENTS:]):
            assert answered.acquire(timeout=120)

    with ThreadPoolExecutor(N_CLIENTS) as pool:
        clients = [pool.submit(ask) for _ in range(N_CLIENTS)]
        try:
            for ids in updates:
                wait_for_a_fresh_answer()
                n_sent += 1
                assert post(client, "/words", {"label": "LOC", "ids": ids})[0] == 204
                n_done += 1
            wait_for_a_fresh_answer()
        finally:
            stop.set()
    assert [future.exception() for future in clients] == [None] * N_CLIENTS
    for earliest, (status, answer), latest in answers:
        assert status == 200 and answer in states[earliest : latest + 1]
    assert {states.index(answer) for _, (_, answer), _ in answers} == set(range(len(states)))


def test_the_pages_requests_link_a_name(client):
    ids = {"青禾研究院": "Q7", "青禾院": "Q7"}
    assert post(client, "/words", {"label": "ORG", "ids": ids})[0] == 204
    _, (mention,) = post(client, "/mentions", {"text": "他在青禾院工作。"})
    assert 0 < mention.pop("score") <= 1
    assert mention == {"start": 2, "end": 5, "label": "ORG", "kb_id": "Q7"}


def test_a_bad_request_is_refused_and_changes_nothing(client):
    before = post(client, "/mentions", {"text": "他去过南京。"})
    assert post(client, "/mentions", {"text": "a" * 100_000})[0] == 413
    assert post(client, "/mentions", {"texts": ["南京"]})[0] == 422
    assert post(client, "/mentions", {"text": float("nan")})[0] == 422
    assert post(client, "/words", {"label": "LOC", "ids": {"\ud83d": 1}})[0] == 422
    for token in ("", "é"):
        assert post(client, "/words", {"label": "LOC", "ids": {"南京": "1"}}, token)[0] == 403
    assert post(client, "/words", {"label": "CITY", "ids": {"南京": "1"}})[0] == 422
    assert post(client, "/words", {"label": "LOC", "ids": {"南京": "1", "京" * 101: "2"}})[0] == 422
    assert post(client, "/mentions", {"text": "他去过南京。"}) == before


@pytest.mark.parametrize("text", ["", " \n", "\ud83d"])
def test_odd_texts_have_no_mentions(client, text):
    assert post(client, "/mentions", {"text": text}) == (200, [])
