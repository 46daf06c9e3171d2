-- {bytes} and {serial} stand for each back end's own types.

-- Each masked message once, by the hash of its tenant and its text.
CREATE TABLE threadfold_messages (
    hash {bytes} PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE threadfold_folds (
    number {serial},
    id TEXT NOT NULL UNIQUE,
    -- The fold whose history this one's begins with, and which holds those turns.
    parent BIGINT,
    key {bytes} NOT NULL,
    turns BIGINT NOT NULL,
    time BIGINT NOT NULL,
    tenant TEXT NOT NULL,
    label TEXT NOT NULL,
    is_live BIGINT NOT NULL,
    status TEXT NOT NULL,
    strategy TEXT NOT NULL,
    model TEXT NOT NULL,
    fallback TEXT,
    tokens_before BIGINT NOT NULL,
    tokens_after BIGINT NOT NULL,
    review TEXT
);
CREATE INDEX threadfold_folds_by_key ON threadfold_folds (key);
CREATE INDEX threadfold_folds_by_parent ON threadfold_folds (parent);
CREATE INDEX threadfold_folds_by_time ON threadfold_folds (time);
CREATE INDEX threadfold_folds_by_tenant ON threadfold_folds (tenant, time);
CREATE INDEX threadfold_folds_by_label ON threadfold_folds (label, time);
CREATE INDEX threadfold_fallbacks_by_time ON threadfold_folds (time) WHERE fallback IS NOT NULL;
CREATE INDEX threadfold_folds_by_status ON threadfold_folds (status, tenant);

-- Apart from the folds, so that listing them reads no large values.
CREATE TABLE threadfold_events (
    fold BIGINT PRIMARY KEY,
    event TEXT NOT NULL,
    -- One letter a turn: what became of it.
    fates TEXT NOT NULL,
    state TEXT NOT NULL
);

-- A fold's turns past its parent's, its leading system messages, and at turn -1 the request around them.
CREATE TABLE threadfold_turns (
    fold BIGINT NOT NULL,
    turn BIGINT NOT NULL,
    message {bytes} NOT NULL,
    PRIMARY KEY (fold, turn)
);
CREATE INDEX threadfold_turns_by_message ON threadfold_turns (message);

-- How a live conversation is rewritten from the request with this key on.
CREATE TABLE threadfold_states (
    key {bytes} PRIMARY KEY,
    fold TEXT NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX threadfold_states_by_fold ON threadfold_states (fold);

CREATE TABLE threadfold_erasures (
    number {serial},
    record TEXT NOT NULL
);

-- What a proxy passed on each day. Costs are in tokens at the full input price.
CREATE TABLE threadfold_traffic (
    day BIGINT PRIMARY KEY,
    requests BIGINT NOT NULL,
    tokens_before BIGINT NOT NULL,
    tokens_after BIGINT NOT NULL,
    cost_before BIGINT NOT NULL,
    cost_after BIGINT NOT NULL
);
