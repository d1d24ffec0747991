"""The constants of the `typo` model, as benchmarks/fit_spelling.py prints them.

A score is a natural logarithm, so each of these is added to one or multiplies a term of one.
"""

# A candidate

PRIOR = 0.56  # times ln P(c); below 1, as the evidence in one word is far from independent
SAME_SOUND = 0.26  # it shares a phonetic key with what was typed
SOUND_EDIT = -0.78  # for each edit between their keys
STRAY_LETTER = -0.46  # for each typed letter that it lacks
UNTYPED_LETTER = -0.32  # for each of its letters that was not typed
EDITED = 2.3
FURTHER_EDIT = -0.26  # for each edit after the first
UNPROMISING_EDIT = -2.19  # for each edit, where it is not worth aligning
MISSING_SPACE = -2.79

# What an edit costs: -ln P(edit | a chance to make it)

SWAP = 2.34
SWAP_VOWELS = 2.63
OMIT = 2.38
OMIT_APOSTROPHE = -2.64
OMIT_DOUBLE = 0.93
OMIT_SILENT = 1.41
OMIT_AFTER_VOWEL = 2.1  # l, n or r before a consonant
OMIT_VOWEL = 1.99
INSERT = 5.95
INSERT_E = 3.66
INSERT_SILENT = 6.14
INSERT_VOWEL = 6.28
INSERT_NEXT_KEY = 5.67
DOUBLE_CONSONANT = 4.0
DOUBLE_VOWEL = 4.5
REPLACE = 5.71
REPLACE_SAME_SOUND = 1.87  # c, k, s and z
REPLACE_LIKE_SOUND = 3.26
REPLACE_LIKE_VOWEL = 2.9
REPLACE_VOWEL = 4.45
REPLACE_NEXT_KEY = 5.49
AT_START = 1.79  # added to any of those
AT_END = 0.86
OF_DIGIT = 2.18

# A word that no list has, taken to be right

UNLISTED = 0.2
LETTER_BY_LETTER = 0.23  # times ln P(its letters)
PER_LETTER = -0.56
SHORT = 0.69  # three letters or fewer
PREFIXED = -1.01  # a prefix and a word
PER_PREFIX_LETTER = 0.83
PLURAL = 0.81
SUFFIXED = -0.11
COMPOUND = -1.24  # two words
PER_LETTER_OF_PARTS = 0.27  # added to any of those four: a long word is seldom so by chance
LONG_PART = 0.56  # it only starts or ends with a long word
CODE = -6.87  # a model number, in place of all the above
PER_CODE_CHARACTER = -0.86

# A real word typed for another

NO_APOSTROPHE = 2.83  # `wont` and `cant`, which are seldom meant
NO_APOSTROPHE_COMMON = -0.23  # `its` and `ill`, which often are
HOMOPHONE = -3.55  # `then`, `there`
SLIP = -3.32  # `form`, `of`
