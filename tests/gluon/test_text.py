import zipfile

import pytest

import engine as mx
from engine.gluon.contrib.data.text import WikiText2


def test_wikitext_from_a_file_and_from_the_archive(tmp_path):
    (tmp_path / "wiki.train.tokens").write_bytes("\ufeff \r\n = b a = \r\n\r\n c <unk> a b a\n d\n".encode())
    with zipfile.ZipFile(tmp_path / "wikitext-2-v1.zip", "w") as archive:
        archive.writestr("wikitext-2/wiki.test.tokens", "a new d")
    train = WikiText2(tmp_path, seq_len=3)
    assert train.vocabulary.idx_to_token == ["<unk>", "<eos>", "a", "=", "b", "c", "d"]
    assert len(train) == 4 and [x.tolist() for x in train[3]] == [[2, 1, 6], [1, 6, 1]]
    words, following = WikiText2(tmp_path, "test", train.vocabulary, 3)[0]
    assert (words.tolist(), following.tolist()) == ([2, 0, 6], [0, 6, 1])
    with pytest.raises(mx.MXNetError, match=r"does not give wiki\.valid\.tokens"):
        WikiText2(tmp_path, "validation")
