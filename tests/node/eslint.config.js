import js from '@eslint/js';
import globals from 'globals';

export default [
  js.configs.recommended,
  { ignores: ['**/console/page/*'], languageOptions: { globals: globals.node } },
  { files: ['**/console/page/*.js'], languageOptions: { globals: globals.browser } },
];
