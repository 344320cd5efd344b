// Only CommonJS can load a native library, so both forms of the package load it through this file.
module.exports = require('./hak.node');
