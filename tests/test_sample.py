from collections import Counter


def test_the_sample_is_varied_prose(sample):
    records = [record for split in sample.values() for record in split]
    products = {
        r.text[m.start : m.end] for r in records for m in r.mentions if m.label == "PRODUCT"
    }
    assert sum(len(record.text) for record in records) >= 20_000
    assert len(products) >= 150
    assert {"香梨", "鸭梨", "雪花梨"} <= products

    def mask(record):
        text = record.text
        for start, end, _ in reversed(record.mentions):
            text = f"{text[:start]}_{text[end:]}"
        return text

    assert max(Counter(map(mask, records)).values()) <= 3
