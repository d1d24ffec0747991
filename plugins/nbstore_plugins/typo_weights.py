"""The constants of the `typo` model, as benchmarks/fit_spelling.py prints them.

A score is a natural logarithm, so each of these is added to one or multiplies a term of one.
"""

# A candidate

PRIOR = 0.57  # times ln P(c); below 1, as the evidence in one word is far from independent
SAME_SOUND = 0.13  # it shares a phonetic key with what was typed
SOUND_EDIT = -0.78  # for each edit between their keys
STRAY_LETTER = -0.61  # for each typed letter that it lacks
UNTYPED_LETTER = -0.21  # for each of its letters that was not typed
EDITED = 2.25
FURTHER_EDIT = -0.44  # for each edit after the first
UNPROMISING_EDIT = -2.19  # for each edit, where it is not worth aligning
MISSING_SPACE = -2.92

# What an edit costs: -ln P(edit | a chance to make it)

SWAP = 1.97
SWAP_VOWELS = 2.19
OMIT = 2.47
OMIT_APOSTROPHE = -2.6
OMIT_DOUBLE = 0.75
OMIT_SILENT = 1.26
OMIT_AFTER_VOWEL = 2.67  # l, n or r before a consonant
OMIT_VOWEL = 1.88
INSERT = 5.96
INSERT_E = 3.35
INSERT_SILENT = 5.77
INSERT_VOWEL = 6.21
INSERT_NEXT_KEY = 5.53
DOUBLE_CONSONANT = 3.95
DOUBLE_VOWEL = 4.01
REPLACE = 5.6
REPLACE_SAME_SOUND = 1.62  # c, k, s and z
REPLACE_LIKE_SOUND = 3.51
REPLACE_LIKE_VOWEL = 2.88
REPLACE_VOWEL = 4.27
REPLACE_NEXT_KEY = 5.62
AT_START = 1.52  # added to any of those
AT_END = 1.1
OF_DIGIT = 1.19

# A word that no list has, taken to be right

UNLISTED = 0.05
LETTER_BY_LETTER = 0.23  # times ln P(its letters)
PER_LETTER = -0.66
SHORT = 0.76  # three letters or fewer
PREFIXED = -2.44  # a prefix and a word
PER_PREFIX_LETTER = 0.91
PLURAL = -0.78
SUFFIXED = -0.95
COMPOUND = -2.39  # two words
PER_LETTER_OF_PARTS = 0.43  # added to any of those four: a long word is seldom so by chance
LONG_PART = 1.43  # it only starts or ends with a long word
CODE = -7.88  # a model number, in place of all the above
PER_CODE_CHARACTER = -0.83

# A real word typed for another

NO_APOSTROPHE = 3.41  # `wont` and `cant`, which are seldom meant
NO_APOSTROPHE_COMMON = 0.17  # `its` and `ill`, which often are
HOMOPHONE = -3.07  # `then`, `there`
SLIP = -3.64  # `form`, `of`
