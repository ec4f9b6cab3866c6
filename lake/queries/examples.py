"""Queries to start from."""

EXAMPLES = {
    "Regimes of each study": """\
SELECT study, regime, count(*) AS orbits
FROM orbits
GROUP BY ALL
ORDER BY study, orbits DESC""",
    "Largest exponent along rho": """\
SELECT params['rho'] AS rho, lambda1, regime
FROM orbits
WHERE study = 'lorenz'
ORDER BY rho""",
    "Labels to doubt": """\
SELECT study, system, params, regime, transient, step_sensitive, reason
FROM orbits
WHERE transient OR step_sensitive OR regime = 'undecided'
ORDER BY study, system""",
    "Where two studies disagree": """\
SELECT a.params['rho'] AS rho, a.regime AS converged, b.regime AS paper
FROM orbits a JOIN orbits b USING (system, params)
WHERE a.study = 'lorenz' AND b.study = 'lorenz-paper' AND a.chaotic <> b.chaotic
ORDER BY rho""",
    "Models by test accuracy": """\
SELECT study || '/' || model AS model, value AS accuracy
FROM metrics
WHERE split = 'test' AND metric = 'accuracy'
ORDER BY accuracy DESC""",
    "Samples that most models miss": """\
SELECT study, sample_id, label, count(*) FILTER (predicted <> label) AS wrong, count(*) AS models
FROM predictions
WHERE split = 'test'
GROUP BY ALL HAVING wrong > 0
ORDER BY wrong DESC""",
    "One signal as a column": """\
SELECT (generate_subscripts(signal, 1) - 1) * dt AS t, unnest(signal) AS value
FROM (FROM trajectories LIMIT 1)""",
    "Time spent on each stage": """\
SELECT stage, sum(seconds) AS seconds, study
FROM runs
GROUP BY ALL
ORDER BY seconds DESC""",
}
