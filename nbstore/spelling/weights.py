"""What a text says of its words, whatever the error model, as benchmarks/fit_spelling.py prints it.

A score is a natural logarithm, so each of these is added to one or multiplies a term of one.
"""

# That a word is right as it stands

RARE = -2.58  # the whole score, if the list has it as a rare word
NAME = 1.31  # the list has it as a name
RECURS = 1.25  # times the ln of how often its text has it
IN_CODE = 3.17  # its text has it in code or in an address as well
SET_APART = 1.52  # by hyphens or by emphasis

# The same, of a word with capitals

CAPITAL_OPENING = 1.64  # of a sentence, a heading or a cell
CAPITAL_AMID = 4.08
ALL_CAPITALS = 3.79
PLACED_AS_NAME = 1.3  # beside another capital, before 's, or alone in a greeting
NAME_CONTEXT = 0.5  # times how well the next word would follow `he`
BEFORE_PRONOUN = -1.63  # or an article

# For the candidates of such a word

CAPITAL_PRIOR = 0.19  # times ln P(c)
CAPITAL_SWAP = 1.47  # the same letters in another order; names differ in their letters

# Neighbours

CONTEXT = 0.69  # times the ln of how much commoner a pair is than by chance
SPLIT_CONTEXT = 0.57  # the same, between the two words of a split
SPLIT_PRIOR = 0.33  # times ln P(pair): set phrases are the ones that get run together
SPLIT_AT_COMMON = 1.44  # times how very common one of the two is, as few parts of compounds are
UNSEEN_SPLIT = 0.93  # two words that have not been seen together
EXTRA_SPACE = 2.29

# Where all that was typed is real words

REAL_WORD_PRIOR = 0.71  # times ln P(c)
REAL_WORD_CONTEXT = 0.84
REAL_WORD_EXTRA_SPACE = -3.57

# In a search box

QUERY_UNLISTED = -1.1
QUERY_WITHOUT_LIST = 3.07  # added where the lexicon has only the user's text
QUERY_SPLIT = 6.58
QUERY_UNSEEN_SPLIT = -2.88
QUERY_SPLIT_WITH_TYPO = -3.39
QUERY_EXTRA_SPACE = 7.3
QUERY_EXTRA_SPACE_WITH_TYPO = 5.93
QUERY_REAL_WORD_EXTRA_SPACE = -0.55
