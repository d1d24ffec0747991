"""What a text says of its words, whatever the error model, as benchmarks/fit_spelling.py prints it.

A score is a natural logarithm, so each of these is added to one or multiplies a term of one.
"""

# That a word is right as it stands

RARE = 7.81  # the list has it as a rare word
NAME = 1.24  # or as a name
RECURS = 1.26  # times the ln of how often its text has it
IN_CODE = 3.16  # its text has it in code or in an address as well
SET_APART = 1.52  # by hyphens or by emphasis

# The same, of a word with capitals

CAPITAL_OPENING = 1.64  # of a sentence, a heading or a cell
CAPITAL_AMID = 4.08
ALL_CAPITALS = 3.8
LISTED_NAME = 0.24
PLACED_AS_NAME = 1.31  # beside another capital, before 's, or alone in a greeting
NAME_CONTEXT = 0.5  # times how well the next word would follow `he`
BEFORE_PRONOUN = -1.64  # or an article

# For the candidates of such a word

CAPITAL_PRIOR = 0.19  # times ln P(c)
CAPITAL_SWAP = 1.48  # the same letters in another order; names differ in their letters

# Neighbours

CONTEXT = 0.67  # times the ln of how much commoner a pair is than by chance
SPLIT_CONTEXT = 0.57  # the same, between the two words of a split
SPLIT_PRIOR = 0.33  # times ln P(pair): set phrases are the ones that get run together
SPLIT_AT_COMMON = 1.43  # times how very common one of the two is, as few parts of compounds are
UNSEEN_SPLIT = 0.95  # two words that have not been seen together
EXTRA_SPACE = 2.12

# Where all that was typed is real words

REAL_WORD_PRIOR = 0.71  # times ln P(c)
REAL_WORD_CONTEXT = 0.84
JOINED_PRIOR = 0.91  # the same two, for two words that spell one
JOINED_CONTEXT = 0.53
REAL_WORD_EXTRA_SPACE = -4.61

# In a search box

QUERY_UNLISTED = -1.08
QUERY_WITHOUT_LIST = 3.06  # added where the lexicon has only the user's text
QUERY_CONTEXT = 0.72
QUERY_SPLIT = 6.52
QUERY_UNSEEN_SPLIT = -2.82
QUERY_SPLIT_WITH_TYPO = -3.37
QUERY_EXTRA_SPACE = 7.26
QUERY_EXTRA_SPACE_WITH_TYPO = 5.83
QUERY_REAL_WORD_EXTRA_SPACE = -0.52
