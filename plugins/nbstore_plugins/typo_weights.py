"""The constants of the `typo` model, as benchmarks/fit_spelling.py prints them.

A score is a natural logarithm, so each of these is added to one or multiplies a term of one.
"""

# A candidate

PRIOR = 0.57  # times ln P(c); below 1, as the evidence in one word is far from independent
SOUND_EDIT = -0.91  # for each edit between its phonetic key and that of what was typed
SAME_START = 0.23  # the first two letters
STRAY_LETTER = -0.61  # for each typed letter that it lacks
UNTYPED_LETTER = -0.2  # for each of its letters that was not typed
EDITED = 2.45
FURTHER_EDIT = -0.48  # for each edit after the first
UNPROMISING_EDIT = -2.01  # for each edit, where it is not worth aligning
MISSING_SPACE = -2.3

# What an edit costs: -ln P(edit | a chance to make it)

SWAP = 1.68
OMIT = 2.25
OMIT_APOSTROPHE = -2.53
OMIT_DOUBLE = 0.61
OMIT_SILENT = 1.08
OMIT_VOWEL = 1.73
INSERT = 5.37
INSERT_E = 4.15
INSERT_FINAL_E = 0.98
INSERT_VOWEL = 5.99
DOUBLE = 3.7
REPLACE = 5.26
REPLACE_SAME_SOUND = 1.39  # c, k, s and z
REPLACE_LIKE_SOUND = 3.13
REPLACE_LIKE_VOWEL = 2.7
REPLACE_BEFORE_R = 1.28  # as `er`, `ir` and `ur` sound the same
REPLACE_VOWEL = 4.1
AT_START = 1.35  # added to any of those
AT_END = 1.42

# A word that no list has, taken to be right

UNLISTED = -0.21
LETTER_BY_LETTER = 0.26  # times ln P(its letters)
PER_LETTER = -0.54
SHORT = 0.9  # three letters or fewer
PREFIXED = -2.77  # a prefix and a word
PER_PREFIX_LETTER = 1.0
PLURAL = -0.86
SUFFIXED = -1.83
COMPOUND = -2.24  # two words
PER_LETTER_OF_PARTS = 0.4  # added to any of those four: a long word is seldom so by chance
LONG_PART = 1.36  # it only starts or ends with a long word
CODE = -6.32  # a model number, in place of all the above
PER_CODE_CHARACTER = -1.15

# A real word typed for another

NO_APOSTROPHE = 3.44  # `wont` and `cant`, which are seldom meant
NO_APOSTROPHE_COMMON = 0.4  # `its` and `ill`, which often are
HOMOPHONE = -3.13  # `then`, `there`
SLIP = -3.55  # `form`, `of`
