"""The constants of the `typo` model, as benchmarks/fit_spelling.py prints them.

A score is a natural logarithm, so each of these is added to one or multiplies a term of one.
"""

# A candidate

PRIOR = 0.57  # times ln P(c); below 1, as the evidence in one word is far from independent
SAME_SOUND = 0.18  # it shares a phonetic key with what was typed
SOUND_EDIT = -0.89  # for each edit between their keys
STRAY_LETTER = -0.61  # for each typed letter that it lacks
UNTYPED_LETTER = -0.21  # for each of its letters that was not typed
EDITED = 2.49
FURTHER_EDIT = -0.28  # for each edit after the first
UNPROMISING_EDIT = -2.02  # for each edit, where it is not worth aligning
MISSING_SPACE = -2.7

# What an edit costs: -ln P(edit | a chance to make it)

SWAP = 2.44
SWAP_VOWELS = 2.16
OMIT = 2.74
OMIT_APOSTROPHE = -2.35
OMIT_DOUBLE = 0.76
OMIT_SILENT = 1.68
OMIT_AFTER_VOWEL = 2.17  # l, n or r before a consonant
OMIT_VOWEL = 2.13
INSERT = 5.87
INSERT_E = 3.46
INSERT_SILENT = 5.94
INSERT_VOWEL = 6.23
INSERT_NEXT_KEY = 5.44
DOUBLE_CONSONANT = 4.21
DOUBLE_VOWEL = 4.43
REPLACE = 5.34
REPLACE_SAME_SOUND = 1.53  # c, k, s and z
REPLACE_LIKE_SOUND = 3.46
REPLACE_LIKE_VOWEL = 2.83
REPLACE_VOWEL = 4.43
REPLACE_NEXT_KEY = 5.8
AT_START = 1.66  # added to any of those
AT_END = 0.94
OF_DIGIT = 1.98

# A word that no list has, taken to be right

UNLISTED = 0.3
LETTER_BY_LETTER = 0.22  # times ln P(its letters)
PER_LETTER = -0.62
SHORT = 0.42  # three letters or fewer
PREFIXED = -1.95  # a prefix and a word
PER_PREFIX_LETTER = -0.03
PLURAL = -0.5
SUFFIXED = -1.71
COMPOUND = -3.48  # two words
PER_LETTER_OF_PARTS = 0.49  # added to any of those four: a long word is seldom so by chance
LONG_PART = 0.41  # it only starts or ends with a long word
CODE = -7.76  # a model number, in place of all the above
PER_CODE_CHARACTER = -0.74

# A real word typed for another

NO_APOSTROPHE = 2.76  # `wont` and `cant`, which are seldom meant
NO_APOSTROPHE_COMMON = -0.25  # `its` and `ill`, which often are
HOMOPHONE = -3.45  # `then`, `there`
SLIP = -3.34  # `form`, `of`
