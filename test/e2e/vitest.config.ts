import { defineConfig } from 'vitest/config';

// `npm run test:rules`. The name of its test file keeps it out of `npm test`.
export default defineConfig({
  test: { globalSetup: 'test/build.ts', include: ['test/e2e/every-rule.ts'], testTimeout: 20 * 60_000 },
});
