//go:build !linux

package pace

import "errors"

func viewCgroups() (cgroupView, error) { return cgroupView{}, errors.New("only Linux has cgroups") }
