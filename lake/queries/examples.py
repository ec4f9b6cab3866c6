"""Queries to start from."""

EXAMPLES = {
    "Regimes of each study": """\
SELECT study, regime, count(*) AS orbits
FROM orbits
GROUP BY ALL
ORDER BY study, orbits DESC""",
    "Largest exponent along a sweep": """\
SELECT coordinates[1] AS swept, lambda1, regime
FROM grid JOIN orbits USING (study, orbit_id)
WHERE study = (SELECT min(study) FROM grid)  -- or a name, such as 'lorenz'
  AND grid.sweep = 1
ORDER BY point""",
    "Labels to doubt": """\
SELECT study, system, params, regime, transient, step_sensitive, reason
FROM orbits
WHERE transient OR step_sensitive OR regime = 'undecided'
ORDER BY study, system""",
    "Where two studies disagree": """\
SELECT system, params, a.study, a.regime, b.study AS other, b.regime AS other_regime
FROM orbits a JOIN orbits b USING (system, params, start)
WHERE a.study < b.study AND a.orders IS NOT DISTINCT FROM b.orders AND a.chaotic <> b.chaotic
ORDER BY ALL""",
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
