"""Files are read as Python reads them, and written back with every untouched byte kept."""

import codecs

import pytest

from modellint.syntax import DecodeError, decode


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("x = '模型'\r\ny = 1", "utf-8"),
        ("x = '模型'\r\ny = 1", "utf-8-sig"),
        ("# -*- coding: gbk -*-\nx = '模型'\ny = 1\n", "gbk"),
        ("#!/usr/bin/python\r\n# vim: set fileencoding=latin-1 :\rx = 'é'\ny = 1\n", "latin-1"),
        ("# 模型\n# coding=gbk\ny = 1\n", "gbk"),
        ("# coding: utf-8-unix\nx = 'é'\ny = 1\n", "utf-8"),
        ("x = 'é'\n# coding: latin-1\ny = 1\n", "utf-8"),
    ],
)
def test_round_trip(text, encoding):
    decoded = decode(text.encode(encoding))
    assert decoded.text == text
    start, edited = text.rindex("1"), text.replace("y = 1", "y = 22")
    assert decoded.splice([(start, start + 1, "22")]) == edited.encode(encoding)


def test_a_character_with_two_spellings_keeps_its_own():
    data = b"# coding: cp932\nx = '\x87\x90'\ny = 1\n"
    decoded = decode(data)
    assert decoded.text.encode("cp932") != data
    start = decoded.text.rindex("1")
    assert decoded.splice([(start, start + 1, "2")]) == data.replace(b"= 1", b"= 2")


@pytest.mark.parametrize(
    ("data", "row", "words"),
    [
        ("x = 1\n\ny = '模型'\n".encode("gbk"), 3, "not valid UTF-8"),
        ("x = 1".encode("utf-16"), 1, "UTF-16"),
        ("x = 1".encode("utf-16-le"), 1, "null byte"),
        (b"#!python\n# coding: klingon\n", 2, "unknown encoding: klingon"),
        (b"# coding: rot13\n", 1, "not a text encoding"),
        (b"# coding: ascii\nx = '\xe9'\n", 2, "not valid ascii"),
        (codecs.BOM_UTF8 + b"# coding: gbk\n", 1, "byte order mark"),
    ],
)
def test_the_cause_is_named(data, row, words):
    with pytest.raises(DecodeError, match=words) as caught:
        decode(data)
    assert caught.value.row == row
