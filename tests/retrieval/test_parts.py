FIRST, SECOND = "Block SSH from curators to Coins.", "Allow DNS from restorers to Textiles."


def parts(grounded):
    return [[grounded.text[start:end] for start, end in part.spans] for part in grounded.parts]


def test_a_short_message_stays_whole(ground):
    assert parts(ground("Block SSH. Allow DNS.")) == [["Block SSH. Allow DNS."]]


def test_a_closing_qualifier_reaches_every_part(ground):
    assert parts(ground(f"{FIRST} {SECOND} Weekdays only.")) == [[FIRST, "Weekdays only."], [SECOND, "Weekdays only."]]


def test_a_heading_reaches_its_items_and_no_others(ground):
    text = "For curators:\n1. allow SSH to Coins\n2. block FTP\nFor restorers:\n- block DNS"
    assert parts(ground(text)) == [
        ["For curators:", "allow SSH to Coins"],
        ["For curators:", "block FTP"],
        ["For restorers:", "block DNS"],
    ]


def test_a_sentence_with_a_pronoun_stays_with_the_one_before(ground):
    leaning = "They also need NTP to Sculpture."
    assert parts(ground(f"{FIRST} {SECOND} {leaning}")) == [[FIRST], [SECOND, leaning]]


def test_the_fields_of_a_form_stay_together(ground):
    form = "Source: curators\nDestination: Coins, Textiles\nService: SSH, HTTPS, RDP\nAction: allow"
    assert parts(ground(form)) == [[form]]


def test_a_heading_needs_no_colon_and_ends_at_the_next(ground):
    text = "Block\n- SSH to Coins\n- FTP to Coins\nAllow\n- DNS to Coins"
    assert parts(ground(text)) == [["Block", "SSH to Coins"], ["Block", "FTP to Coins"], ["Allow", "DNS to Coins"]]


def test_words_that_reach_across_sentences_keep_the_message_whole(ground):
    text = f"{FIRST} {SECOND} The night shift is exempt from both."
    assert parts(ground(text)) == [[text]]


def test_a_long_opening_is_not_copied_into_every_part(ground):
    assert len(ground("Hi all. " * 400 + "Allow SSH from curators. " * 150).parts) == 1
