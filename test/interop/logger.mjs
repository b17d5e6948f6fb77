// Writes the events on standard input, one JSON object a line, through the real pino and winston.
// Usage: node logger.mjs FOLDER
import { createInterface } from 'node:readline';
import pino from 'pino';
import winston from 'winston';

const folder = process.argv[2];
const { combine, timestamp, json, colorize, simple } = winston.format;
const file = (name, format) => new winston.transports.File({ filename: `${folder}/${name}`, format });

const viaPino = pino(pino.destination({ dest: `${folder}/pino.log`, sync: true }));
const viaWinston = winston.createLogger({
  defaultMeta: { service: 'payer' },
  transports: [file('winston.log', combine(timestamp(), json())), file('winston-text.log', combine(colorize(), simple()))],
});

for await (const line of createInterface({ input: process.stdin })) {
  const { level, message, fields, error } = JSON.parse(line);
  viaPino[level]({ ...fields, err: error ? new Error(error) : undefined }, message);
  viaWinston[level](message, { ...fields, error: error || undefined });
}
