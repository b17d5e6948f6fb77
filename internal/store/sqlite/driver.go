//go:build !js

package sqlite

import _ "modernc.org/sqlite" // the driver, which does not compile for a browser
