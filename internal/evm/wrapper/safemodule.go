package wrapper

import "github.com/reckon/reckon/internal/evm/abi"

// safeModule is a call made as a Safe's module, or through one. The agent may be the module or the Safe.
var safeModule = descriptor{
	name:       "Safe module",
	routes:     []Route{safeRoute},
	decodeCall: decodeModuleCall,
	events: []event{
		{topic: moduleSuccess, wallet: inTopic1},
		{topic: moduleFailure, wallet: inTopic1},
		{topic: moduleSuccess, wallet: asEmitter},
		{topic: moduleFailure, wallet: asEmitter},
	},
}

var (
	execFromModule = []abi.Func{
		abi.NewFunc("execTransactionFromModule(address,uint256,bytes,uint8)"),
		abi.NewFunc("execTransactionFromModuleReturnData(address,uint256,bytes,uint8)"),
		// Zodiac Roles, versions 1 and 2.
		abi.NewFunc("execTransactionWithRole(address,uint256,bytes,uint8,uint16,bool)"),
		abi.NewFunc("execTransactionWithRole(address,uint256,bytes,uint8,bytes32,bool)"),
		abi.NewFunc("execTransactionWithRoleReturnData(address,uint256,bytes,uint8,bytes32,bool)"),
	}

	moduleSuccess = abi.Topic("ExecutionFromModuleSuccess(address)")
	moduleFailure = abi.Topic("ExecutionFromModuleFailure(address)")
)

func decodeModuleCall(t *Tree, f frame) []*Action {
	args, ok := decodeAny(f.Data, execFromModule...)
	if !ok {
		return nil
	}
	// A modifier such as Roles echoes the Safe's event, so look past it first.
	event, found := t.takeEvent(f, func(l Log) bool { return isModuleEvent(l) && l.Party(1) == f.To })
	if !found {
		event, found = t.takeEvent(f, func(l Log) bool {
			return isModuleEvent(l) && l.Address == f.To && l.Party(1) == f.caller
		})
	}
	a := safeAction(t, f, args, event, found)
	if a == nil {
		return nil
	}
	a.Carrier = f.To
	if a.Actor != f.To {
		a.Role = "module"
	}
	return []*Action{a}
}

func isModuleEvent(l Log) bool { return l.Is(moduleSuccess, 2) || l.Is(moduleFailure, 2) }
